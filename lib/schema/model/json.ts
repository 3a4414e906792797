import { cached } from '../../utils/values.js';

/** JSON's kinds of value, as bits, so that a set of them is one number. */
export const NULL = 1;
export const BOOLEAN = 2;
export const INTEGER = 4;
export const FRACTION = 8;
export const STRING = 16;
export const ARRAY = 32;
export const OBJECT = 64;
export const NUMBER = INTEGER | FRACTION;
export const ANY_KIND = 127;

export const KIND_OF_TYPE: Record<string, number> = {
  string: STRING,
  number: NUMBER,
  integer: INTEGER,
  boolean: BOOLEAN,
  array: ARRAY,
  object: OBJECT,
  null: NULL,
};

export function kindOf(value: unknown): number {
  if (typeof value === 'string') return STRING;
  if (typeof value === 'number') return Number.isInteger(value) ? INTEGER : FRACTION;
  if (typeof value === 'boolean') return BOOLEAN;
  if (value === null || value === undefined) return NULL;
  return Array.isArray(value) ? ARRAY : OBJECT;
}

const namesOfKinds = new Map<number, string[]>();

/** The names that JSON Schema gives to a set of kinds. */
export function typeNames(kinds: number): readonly string[] {
  return cached(namesOfKinds, kinds, () =>
    Object.entries(KIND_OF_TYPE)
      .filter(([name, bits]) => (kinds & bits) === bits && !(name === 'integer' && kinds & FRACTION))
      .map(([name]) => name),
  );
}

/** The `type` keyword of these names. */
export const typeKeyword = (names: readonly string[]): string | string[] | undefined =>
  names.length > 1 ? [...names] : names[0];

/** The `type` keyword that covers these values. */
export function typeOfValues(values: readonly unknown[]): string | string[] | undefined {
  const kinds = values.reduce<number>((all, value) => all | kindOf(value), 0);
  return typeKeyword(typeNames(kinds & FRACTION ? kinds | INTEGER : kinds));
}
