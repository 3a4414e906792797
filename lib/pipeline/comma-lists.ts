import { plainToInstance } from 'class-transformer';
import type { Checked, JsonObject } from '../schema/types.js';
import { isScalar } from '../values.js';

const isWord = (item: unknown): boolean => isScalar(item) && /^[^,]+$/.test(String(item));

/**
 * A DTO's `@Transform(({ value }) => value.split(','))` throws on a list. A plan allows for that by itself; for one of
 * the app's pipes, such lists are written as its URLs have them.
 */
export function listJoiner(dto: new () => unknown, names: string[]): (query: unknown) => Checked {
  const takes = (name: string, value: unknown): boolean => {
    try {
      return Boolean(plainToInstance(dto, { [name]: value }));
    } catch {
      return false;
    }
  };
  const split = names.filter((name) => !takes(name, ['1']) && takes(name, '1'));
  return (query) => {
    const joined = { ...(query as JsonObject) };
    for (const path of split) {
      const list = joined[path];
      if (!Array.isArray(list)) continue;
      // Else the method would get other items than the guards saw.
      if (list.length === 0 || !list.every(isWord))
        return {
          ok: false,
          problems: [{ path, message: 'must have items, none of them empty or with a comma' }],
        };
      joined[path] = list.join(',');
    }
    return { ok: true, value: joined };
  };
}
