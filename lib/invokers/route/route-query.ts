import { maxHeaderSize } from 'node:http';
import { rememberJson } from '../../schema/input/url-values.js';
import type { JsonObject, Problem } from '../../schema/model/types.js';
import { defineValue, isRecord, isScalar } from '../../utils/values.js';

/** A value as a query string can hold it: all text, and no null. */
export type QueryValue = string | QueryValue[] | { [name: string]: QueryValue };

export interface Query {
  /** Empty, or starting with `?`. */
  text: string;
  /** Its lists and objects as they were sent. The text keeps neither their shapes nor their types. */
  shaped?: JsonObject;
}

/** Node's and `qs`'s parsers silently drop the pairs after this many. */
export const MAX_QUERY_PAIRS = 1000;

/** What is left of `budget` after the value's pairs. It stops counting below zero. */
function pairsLeft(value: unknown, budget: number): number {
  const items: unknown[] = Array.isArray(value) ? value : isRecord(value) ? Object.values(value) : [];
  if (items.length === 0) return budget - 1;
  let left = budget;
  for (let at = 0; at < items.length && left >= 0; at++) left = pairsLeft(items[at], left);
  return left;
}

function asQueryValue(value: unknown): QueryValue {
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
function queryPairs(name: string, value: QueryValue, pairs: [string, string][]): void {
  if (typeof value === 'string') pairs.push([name, value]);
  else if (isEmpty(value)) pairs.push([`${name}[]`, '']);
  else if (Array.isArray(value) && value.every((item) => typeof item === 'string'))
    for (const item of value) pairs.push([name, item]);
  else for (const [key, held] of Object.entries(value)) queryPairs(`${name}[${key}]`, held, pairs);
}

/** Returns undefined, before encoding anything, if the values do not fit in a URL. */
export function queryOf(entries: [string, unknown][]): Query | undefined {
  const pairs: [string, string][] = [];
  let shaped: Query['shaped'];
  for (const [name, value] of entries) {
    if (pairsLeft(value, MAX_QUERY_PAIRS - pairs.length) < 0) return undefined;
    const sent = asQueryValue(value);
    queryPairs(name, sent, pairs);
    if (typeof sent === 'object') (shaped ??= {})[name] = value;
  }
  if (pairs.reduce((sum, [name, text]) => sum + name.length + text.length, 0) > maxHeaderSize)
    return undefined;
  return { text: pairs.length > 0 ? `?${String(new URLSearchParams(pairs))}` : '', shaped };
}

/** The value that the app's query parser produced, in the shape that was sent. Changes by middleware are kept. */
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
 * Where the app's parser reads no brackets, no REST client can send an object, and a method may hand the value to its
 * database unchecked. So `{ "$ne": 1 }` is restored only where a schema expects an object.
 */
export function unreadObject(request: { query?: JsonObject }, names: string[]): Problem | undefined {
  const keys = Object.keys(request.query ?? {});
  const path = names.find((name) => keys.some((key) => key.startsWith(`${name}[`)));
  const message = "must be a value or a list of values, since the app's query parser reads no nested objects";
  return path === undefined ? undefined : { path, message };
}

/**
 * Gives back the shapes that a query string loses: a list of one or of none, and an object where the app's parser
 * reads no brackets. Dropping them would widen the query.
 */
export function restoreShapes(request: { query?: JsonObject }, sent: JsonObject): void {
  const query = request.query ?? {};
  const bracketed = Object.keys(query).filter((key) => key.includes('['));
  for (const [name, json] of Object.entries(sent)) {
    const value = asQueryValue(json);
    const unread = bracketed.filter((key) => key.startsWith(`${name}[`));
    for (const key of unread) delete query[key];
    if (query[name] !== undefined) query[name] = reshaped(query[name], value);
    else if (unread.length > 0) query[name] = value;
  }
  rememberJson(query, sent);
  // Express parses the query anew on each read, and has no setter for it.
  defineValue(request, 'query', query);
}
