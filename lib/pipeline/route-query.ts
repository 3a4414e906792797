import type { JsonObject } from '../schema/types.js';
import { isRecord, isScalar } from '../values.js';

/** A value as a query string can hold it: all text, and no null. */
export type QueryValue = string | QueryValue[] | { [name: string]: QueryValue };

export function asQueryValue(value: unknown): QueryValue {
  if (isScalar(value)) return String(value);
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(asQueryValue);
  const entries = Object.entries(value as JsonObject).filter(([, held]) => held !== null);
  return Object.fromEntries(entries.map(([name, held]) => [name, asQueryValue(held)]));
}

const isEmpty = (value: object): boolean => Object.keys(value).length === 0;

/**
 * `name=value` pairs as browsers and `qs` write them: a list repeats its name, and an object uses brackets. An empty one
 * is `name[]=`, or a cache that goes by the URL would take it for a call without that filter.
 */
export function queryPairs(name: string, value: QueryValue, pairs: [string, string][]): void {
  if (typeof value === 'string') pairs.push([name, value]);
  else if (isEmpty(value)) pairs.push([`${name}[]`, '']);
  else if (Array.isArray(value) && value.every((item) => typeof item === 'string'))
    for (const item of value) pairs.push([name, item]);
  else for (const [key, held] of Object.entries(value)) queryPairs(`${name}[${key}]`, held, pairs);
}

/** What the app's parser read, in the shape that was sent. What middleware changed or removed stays so. */
function reshaped(parsed: unknown, sent: QueryValue | undefined): unknown {
  if (parsed === undefined || typeof sent !== 'object') return parsed;
  if (isEmpty(sent) && [parsed].flat().every((item) => item === '')) return sent;
  if (Array.isArray(sent)) {
    // `qs` turns a long list into an object of its indexes.
    const items: unknown[] = isRecord(parsed) ? Object.values(parsed) : [parsed].flat();
    return items.map((item, at) => reshaped(item, sent[at]));
  }
  if (!isRecord(parsed)) return parsed;
  return Object.fromEntries(Object.entries(parsed).map(([name, held]) => [name, reshaped(held, sent[name])]));
}

/**
 * Gives back the shapes that a query string loses: a list of one or of none, and an object where the app's parser
 * reads no brackets. Dropping them would widen the query.
 */
export function restoreShapes(request: { query?: JsonObject }, sent: Record<string, QueryValue>): void {
  const query = request.query ?? {};
  const bracketed = Object.keys(query).filter((key) => key.includes('['));
  for (const [name, value] of Object.entries(sent)) {
    const unread = bracketed.filter((key) => key.startsWith(`${name}[`));
    for (const key of unread) delete query[key];
    if (query[name] !== undefined) query[name] = reshaped(query[name], value);
    else if (unread.length > 0) query[name] = value;
  }
  // Express parses the query anew on each read.
  Object.defineProperty(request, 'query', {
    value: query,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}
