import { plainToInstance } from 'class-transformer';
import { isWord } from '../schema/input/scalars.js';
import type { Checked, Class, JsonObject } from '../schema/model/types.js';
import { isRecord, isScalar } from '../utils/values.js';

const THREW = Symbol('threw');
const UNJOINABLE = 'must have items, none of them empty or with a comma';

const isFlag = (value: unknown): boolean => isScalar(value) && /^(true|false)$/.test(String(value));
const asBoolean = (flag: unknown): boolean => String(flag) === 'true';

/**
 * Writes lists and booleans in the form that a DTO reads rightly: `value.split(',')` throws on a list, `value === 'true'`
 * misreads `true`, and implicit conversion misreads `'false'`. A plan allows for these itself, and an app's pipe does not.
 */
export function inReadableForm(
  dto: Class,
  names: string[],
  transformOptions: JsonObject | undefined,
): (sent: unknown) => Checked {
  const read = (name: string, value: unknown): unknown => {
    try {
      return (plainToInstance(dto as new () => unknown, { [name]: value }, transformOptions) as JsonObject)[
        name
      ];
    } catch {
      return THREW;
    }
  };
  const lists = names.filter((name) => read(name, ['1']) === THREW && read(name, '1') !== THREW);
  const flags = names.flatMap((name) => {
    if (Reflect.getMetadata('design:type', dto.prototype as object, name) !== Boolean) return [];
    const write = [String, asBoolean].find((form) =>
      [true, false].every((flag) => read(name, form(flag)) === flag),
    );
    return write ? [{ name, write }] : [];
  });

  return (sent) => {
    if (!isRecord(sent)) return { ok: true, value: sent };
    const value = { ...sent };
    for (const { name, write } of flags) if (isFlag(value[name])) value[name] = write(value[name]);
    for (const name of lists) {
      const list = value[name];
      if (!Array.isArray(list)) continue;
      // Else the method would get other items than the guards saw.
      if (list.length === 0 || !list.every(isWord))
        return { ok: false, problems: [{ path: name, message: UNJOINABLE }] };
      value[name] = list.join(',');
    }
    return { ok: true, value };
  };
}
