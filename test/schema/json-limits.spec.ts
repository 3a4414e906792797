import fc from 'fast-check';
import { JsonLimits, MAX_DEPTH, TOO_DEEP } from '../../lib/utils/json-limits.js';

test('no text in a string, short or long, changes the depth that is counted', () => {
  const text = fc.array(fc.constantFrom('"', '\\', '[', ']', 'a'.repeat(31)), { maxLength: 20 });
  fc.assert(
    fc.property(text, fc.boolean(), (parts, isTooDeep) => {
      const depth = isTooDeep ? MAX_DEPTH : MAX_DEPTH - 1;
      const json = `[${JSON.stringify(parts.join(''))},${'['.repeat(depth)}${']'.repeat(depth)}]`;
      expect(new JsonLimits().excessOf(Buffer.from(json))).toBe(isTooDeep ? TOO_DEEP : undefined);
    }),
    { seed: 15, numRuns: 2000 },
  );
});
