import type { ObjectSchema } from '../schema/types.js';
import { isPlainRecord, isRecord } from '../values.js';

/**
 * Takes a result back out of an interceptor's wrapper, such as `{ data }`, where the output schema describes what
 * the method returns and not the wrapper. `returned` is the method's own value, if it ran.
 */
export function unwrapped(value: unknown, returned: unknown, schema: ObjectSchema): unknown {
  if (value === returned || !isPlainRecord(value)) return value;
  const declared = Object.keys(schema.properties);
  const isList = declared.length === 1 && schema.properties.items?.type === 'array';
  const likeness = (candidate: unknown): number => {
    if (Array.isArray(candidate)) return isList ? 1 : 0;
    return isRecord(candidate) ? declared.filter((name) => name in candidate).length : 0;
  };
  const added = Object.keys(value).filter(
    (key) => !declared.includes(key) && !(isRecord(returned) && key in returned),
  );
  const holder =
    added.find((key) => returned !== undefined && value[key] === returned) ??
    // A serializer or a cache has copied it, so it is known only by its looks.
    added
      .filter((key) => likeness(value[key]) > likeness(value))
      .sort(
        (a, b) => likeness(value[b]) - likeness(value[a]) || Number(b === 'data') - Number(a === 'data'),
      )[0];
  return holder === undefined ? value : value[holder];
}
