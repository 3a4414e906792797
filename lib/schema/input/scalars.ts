import { isScalar } from '../../utils/values.js';
import { BOOLEAN, FRACTION, kindOf, NULL, NUMBER, STRING } from '../model/json.js';
import type { Shape } from '../model/shape.js';

const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
// "1.000" is a thousand in half the world, so an integer may end in ".0" and no more.
const WHOLE = /^-?(?:0|[1-9]\d*)(?:\.0)?$/;
const ISO_8601 =
  /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?:Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?)?$/i;

/** Whether the text is an ISO 8601 date, with or without a time, of a day that exists. */
export function isIsoDate(text: string): boolean {
  const match = ISO_8601.exec(text);
  // With a space for the `T`, `new Date` reads the year 0001 as 2001.
  if (!match || (text.startsWith('00') && text[10] === ' ')) return false;
  const day = Number(match[3]);
  return day < 29 || new Date(Date.UTC(Number(match[1]), Number(match[2]) - 1, day)).getUTCDate() === day;
}

/** Whether an item comes back as itself from a list that is joined with commas. */
export const isWord = (item: unknown): boolean => isScalar(item) && /^[^,]+$/.test(String(item));

export function readBoolean(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  return word === 'true' ? true : word === 'false' ? false : undefined;
}

function readNumber(text: string, kinds: number): number | undefined {
  if (!(kinds & FRACTION ? DECIMAL : WHOLE).test(text.trim())) return undefined;
  const number = Number(text);
  // Past this, a double is some neighbour of the number that was written.
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

function takes(shape: Shape, value: unknown): boolean {
  if (value === null) return (shape.kinds & NULL) !== 0;
  if (shape.variants) return shape.variants.some((variant) => takes(variant, value));
  if (!(shape.kinds & kindOf(value))) return false;
  if (shape.date) return typeof value === 'string' && isIsoDate(value);
  return !shape.values || shape.values.includes(value);
}

function readings(shape: Shape, value: unknown): unknown[] {
  if (shape.variants) return shape.variants.flatMap((variant) => readings(variant, value));
  const { kinds, values } = shape;
  if (typeof value !== 'string') {
    const isExact =
      typeof value === 'boolean' || (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER);
    return shape.scalarsAreText && isExact ? [String(value)] : [];
  }
  const found: unknown[] = [];
  if (kinds & NUMBER) found.push(readNumber(value, kinds));
  if (kinds & BOOLEAN) found.push(readBoolean(value));
  if (kinds & STRING && values) {
    const folded = value.trim().toLowerCase();
    found.push(
      ...values.filter((allowed) => typeof allowed === 'string' && allowed.toLowerCase() === folded),
    );
  }
  return found;
}

/** The scalar itself where the shape takes it, else its one meaning there, else `undefined`. */
export function mendScalar(shape: Shape, value: unknown): unknown {
  if (takes(shape, value)) return value;
  const [meaning, ...rest] = readings(shape, value).filter(
    (read) => read !== undefined && takes(shape, read),
  );
  return rest.every((other) => other === meaning) ? meaning : undefined;
}
