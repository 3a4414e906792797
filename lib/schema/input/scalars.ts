// Imported, since the global is a getter, which is slow in a walk.
import { Buffer } from 'node:buffer';
import { isRecord, isScalar } from '../../utils/values.js';
import { BOOLEAN, FRACTION, INTEGER, kindOf, NULL, NUMBER } from '../model/json.js';
import type { Shape } from '../model/shape.js';

const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
// "1.000" is a thousand in half the world, so an integer may end in ".0" and no more.
const WHOLE = /^-?(?:0|[1-9]\d*)(?:\.0)?$/;
// `BigInt()` takes more than linear time, so the digits are bounded.
const BIG_INTEGER = /^-?(?:0|[1-9]\d{0,999})$/;
const ISO_8601 =
  /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?:Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?)?$/i;

/** Whether the text is an ISO 8601 date, with or without a time, of a day that exists. */
function isIsoDate(text: string): boolean {
  const match = ISO_8601.exec(text);
  // With a space for the `T`, `new Date` reads the year 0001 as 2001.
  if (!match || (text.startsWith('00') && text[10] === ' ')) return false;
  const day = Number(match[3]);
  return day < 29 || new Date(Date.UTC(Number(match[1]), Number(match[2]) - 1, day)).getUTCDate() === day;
}

/**
 * Whether `JSON.parse` may have rounded this number to a neighbour. Where fractions are allowed, a round figure such
 * as 1e18 passes, and so does anything larger than a 64-bit id.
 */
export function isInexact({ kinds }: Shape, value: unknown): boolean {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
  if (!(kinds & FRACTION) || !Number.isFinite(value)) return true;
  return Math.abs(value) <= 2 ** 64 && Number(value.toPrecision(12)) !== value;
}

/** The allowed values that a text may stand for. Case is ignored only in a set of one case: `MW` is not `mW`. */
export function nearValues(values: unknown[], text: string): string[] {
  const words = values.filter((value) => typeof value === 'string');
  const trimmed = text.trim();
  const folded = [trimmed.toLowerCase(), trimmed.toUpperCase()];
  const isOneCase =
    words.every((word) => word === word.toLowerCase()) || words.every((word) => word === word.toUpperCase());
  return words.filter((word) => word === trimmed || (isOneCase && folded.includes(word)));
}

function readBoolean(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  return word === 'true' ? true : word === 'false' ? false : undefined;
}

function readNumber(text: string, kinds: number): number | undefined {
  if (!(kinds & FRACTION ? DECIMAL : WHOLE).test(text.trim())) return undefined;
  const number = Number(text);
  // Past this, a double may not be the number that was written.
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

function takes(shape: Shape, value: unknown): boolean {
  if (value === null) return (shape.kinds & NULL) !== 0;
  if (shape.variants) return shape.variants.some((variant) => takes(variant, value));
  if (!(shape.kinds & kindOf(value)) || shape.check?.(value)) return false;
  if (shape.date) return typeof value === 'string' && isIsoDate(value);
  if (shape.bigint) return kindOf(value) === INTEGER || BIG_INTEGER.test(value as string);
  return !shape.values || shape.values.includes(value);
}

function readings(shape: Shape, value: unknown): unknown[] {
  if (shape.variants) return shape.variants.flatMap((variant) => readings(variant, value));
  const { kinds } = shape;
  if (typeof value !== 'string') {
    const isExact =
      typeof value === 'boolean' || (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER);
    return shape.scalarsAreText && isExact ? [String(value)] : [];
  }
  const found: unknown[] = [];
  if (kinds & NUMBER) found.push(readNumber(value, kinds));
  if (kinds & BOOLEAN) found.push(readBoolean(value));
  return found;
}

/** Returns the scalar if the shape accepts it, or its coercion if there is exactly one, or else undefined. */
export function coerceScalar(shape: Shape, value: unknown): unknown {
  if (takes(shape, value)) return value;
  const values = (shape.variants ?? [shape]).flatMap((variant) => variant.values ?? []);
  const near = typeof value === 'string' ? nearValues(values, value) : [];
  const [meaning, ...rest] = [...readings(shape, value), ...near].filter(
    (read) => read !== undefined && takes(shape, read),
  );
  return rest.every((other) => other === meaning) ? meaning : undefined;
}

/** The types that class-transformer converts a value to, rather than building an instance. */
export const isPrimitiveType = (type: unknown): boolean =>
  type === String || type === Number || type === Boolean || type === Date || type === Buffer;

/** Converts as class-transformer does, but for reading "false" as false. Throws where there is no conversion. */
export function toPrimitive(value: unknown, type: unknown): unknown {
  if (type === String) return String(value);
  if (type === Number) return Number(value);
  if (type === Boolean) return (typeof value === 'string' ? readBoolean(value) : undefined) ?? Boolean(value);
  if (type === Date) return new Date(value as string);
  // `Buffer.from` would allocate as many bytes as the caller names.
  if (isRecord(value) && !ArrayBuffer.isView(value) && 'length' in value)
    throw new TypeError('It holds no bytes.');
  return Buffer.from(value as string);
}

/** Converts text to the type that its shape declares, if that is unambiguous. */
export function readText(shape: Shape, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => readText(shape.items, item));
  if (shape.bigint && isScalar(value) && coerceScalar(shape, value) === value) return BigInt(value);
  if (typeof value !== 'string') return value;
  if (shape.date) return isIsoDate(value) ? new Date(value) : value;
  return coerceScalar(shape, value) ?? value;
}
