import { isRecord, isScalar } from '../../../utils/values.js';
import { isIsoDate, coerceScalar, readBoolean } from '../scalars.js';
import type { Shape } from '../../model/shape.js';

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

/** Text as the type that its shape declares, where it has one meaning there. */
export function readText(shape: Shape, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => readText(shape.items, item));
  if (shape.bigint && isScalar(value) && coerceScalar(shape, value) === value) return BigInt(value);
  if (typeof value !== 'string') return value;
  if (shape.date) return isIsoDate(value) ? new Date(value) : value;
  return coerceScalar(shape, value) ?? value;
}
