import { Readable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';
import { McpResult } from '../mcp-result.js';
import type { ObjectSchema } from '../schema/model/types.js';
import { isPlainRecord, isRecord } from '../utils/values.js';
import { isFile } from './content.js';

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
  const wrapperKey =
    added.find((key) => returned !== undefined && value[key] === returned) ??
    // A serializer or a cache has copied the value, so take the field with the most declared properties.
    added
      .filter((key) => likeness(value[key]) > likeness(value))
      .sort(
        (a, b) => likeness(value[b]) - likeness(value[a]) || Number(b === 'data') - Number(a === 'data'),
      )[0];
  return wrapperKey === undefined ? value : value[wrapperKey];
}

type Content = McpResult | StreamableFile | Readable | Buffer;

export function isContent(value: unknown): value is Content {
  return value instanceof McpResult || isFile(value);
}

function isCopyOf(content: Content, value: Record<string, unknown>): boolean {
  if (content instanceof McpResult) return Array.isArray(value.content);
  if (content instanceof Readable) return '_readableState' in value;
  return content instanceof StreamableFile ? 'stream' in value : 0 in value || value.type === 'Buffer';
}

/**
 * Finds the file or `McpResult` that a method returned in what the interceptors made of it, which may be a wrapper or a
 * serialized copy. Returns undefined if an interceptor has removed it.
 */
export function contentIn(value: unknown, returned: Content, wrappers = 3): Content | undefined {
  if (isContent(value)) return value;
  if (!isRecord(value)) return undefined;
  if (isCopyOf(returned, value)) return returned;
  if (wrappers === 0) return undefined;
  return Object.values(value)
    .map((field) => contentIn(field, returned, wrappers - 1))
    .find(Boolean);
}
