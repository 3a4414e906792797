import fc from 'fast-check';
import { readCredential } from '../../lib/explorer/ui/endpoint.js';
import { indent } from '../../lib/explorer/ui/json.js';
import { fieldsOf, objectJson } from '../../lib/explorer/ui/schema.js';

const SEEDED = { seed: 20, numRuns: 300 };

function sent(schema: object, typed: string): string {
  const fields = fieldsOf({ properties: { value: { ...schema } } });
  return objectJson(fields, { [fields[0]!.id]: typed });
}

describe("the explorer's handling of what is typed and shown", () => {
  it('indents any JSON as JSON.stringify does, and keeps the digits of a long number', () => {
    const indents = (value: unknown) =>
      expect(indent(JSON.stringify([value], undefined, '\t'))).toBe(JSON.stringify([value], undefined, 2));
    fc.assert(fc.property(fc.jsonValue(), indents), SEEDED);
    expect(indent('{"id":1234567890123456789}')).toBe('{\n  "id": 1234567890123456789\n}');
    expect(indent('[not, JSON]')).toBe('[not, JSON]');
  });

  it('sends any text as one argument, and a string exactly', () => {
    const types = fc.constantFrom('integer', 'array', 'object', undefined);
    const texts = fc.oneof(
      fc.string({ minLength: 1, unit: 'binary' }),
      fc.json(),
      fc.constant('1,"other":2'),
    );
    const sendsOne = (type: string | undefined, text: string) => {
      expect(Object.keys(JSON.parse(sent({ type }, text)))).toEqual(['value']);
      expect(JSON.parse(sent({ type: 'string' }, text))).toEqual({ value: text });
    };
    fc.assert(fc.property(types, texts, sendsOne), SEEDED);
    expect(sent({ type: 'integer' }, ' 1234567890123456789 ')).toBe('{"value":1234567890123456789}');
  });

  it('makes a finite form of a schema that contains itself', () => {
    const node = {
      type: 'object',
      properties: { next: { anyOf: [{ $ref: '#/$defs/Node' }, { type: 'null' }] } },
    };
    const [first] = fieldsOf({ ...node, $defs: { Node: node } });
    expect(first!.fields![0]!.fields![0]).toMatchObject({ type: 'object', fields: undefined });
  });

  it.each([
    ['a.b.c', 'Authorization', 'Bearer a.b.c'],
    [' "a.b.c" ', 'Authorization', 'Bearer a.b.c'],
    ['Bearer a.b.c', 'Authorization', 'Bearer a.b.c'],
    ['"Authorization: Basic YTpi"', 'Authorization', 'Basic YTpi'],
    ['x-api-key:k:1', 'x-api-key', 'k:1'],
    ['id:secret', 'Authorization', 'Bearer id:secret'],
  ])('reads the credential %s', (typed, header, value) => {
    expect(readCredential(typed)).toEqual({ header, value });
  });
});
