import type { JsonObject } from '../schema/types.js';
import { isRecord, isScalar } from '../values.js';

/** `name=value` pairs as browsers and `qs` write them: a list repeats its name, and an object uses brackets. */
export function queryPairs(name: string, value: unknown, pairs: [string, string][]): void {
  if (isScalar(value)) pairs.push([name, String(value)]);
  else if (Array.isArray(value))
    value.forEach((item, at) => queryPairs(isScalar(item) ? name : `${name}[${at}]`, item, pairs));
  else if (isRecord(value))
    for (const key of Object.keys(value)) queryPairs(`${name}[${key}]`, value[key], pairs);
}

function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, held]) => [key, asText(held)]));
  return isScalar(value) ? String(value) : value;
}

/**
 * Gives back the shapes that a query string loses: a list of one or of none, and an object where the app's parser
 * reads no brackets. Dropping them would widen the query. A value that middleware removed stays removed.
 */
export function restoreShapes(request: { query?: JsonObject }, sent: JsonObject): void {
  const query = request.query ?? {};
  for (const [name, value] of Object.entries(sent)) {
    const parsed = query[name];
    const unread = Object.keys(query).filter((key) => key.startsWith(`${name}[`));
    if (unread.length > 0) {
      for (const key of unread) delete query[key];
      query[name] = asText(value);
    } else if (Array.isArray(value) && !Array.isArray(parsed)) {
      // `qs` turns a long list into an object of its indexes.
      if (parsed !== undefined) query[name] = isRecord(parsed) ? Object.values(parsed) : [parsed];
      else if (value.length === 0) query[name] = [];
    }
  }
  // Express parses the query anew on each read.
  Object.defineProperty(request, 'query', {
    value: query,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}
