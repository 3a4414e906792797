import type { IncomingHttpHeaders } from 'node:http';
import { isRecord, isScalar } from '../utils/values.js';
import { ErrorCode, type Refusal, refuse } from './answer.js';

/** An argument that a 2026-07-28 client repeats in an `Mcp-Param-*` header, for proxies to route by. */
export interface MirroredArgument {
  header: string;
  path: string[];
  /** Another name for the first step of the path. */
  alias?: string;
}

const ENCODED = /^=\?base64\?(.*)\?=$/s;
const HEADER_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const PLAIN_VALUE = /^[\t -~]*$/;
const DECIMAL = /^-?\d+(\.\d+)?$/;

function decode(header: string): string | undefined {
  const encoded = header.startsWith('=') ? ENCODED.exec(header)?.[1] : undefined;
  if (encoded === undefined) return PLAIN_VALUE.test(header) ? header : undefined;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined;
}

function agrees(header: string, value: unknown): boolean {
  const decoded = decode(header);
  if (typeof value === 'number') return DECIMAL.test(decoded ?? '') && Number(decoded) === value;
  return isScalar(value) && decoded === String(value);
}

/** A proxy may have routed or authorized the request by the header, so the body must say the same. */
export function headerMismatch(
  headers: IncomingHttpHeaders,
  name: string,
  value: unknown,
): Refusal | undefined {
  const header = headers[name];
  if (header === undefined && (value === undefined || value === null)) return undefined;
  if (typeof header === 'string' && agrees(header, value)) return undefined;
  const fault = header === undefined ? 'is missing' : 'does not match the body';
  return refuse(400, ErrorCode.headerMismatch, `Header mismatch: the ${name} header ${fault}.`);
}

export function mirrorMismatch(
  mirrored: MirroredArgument[],
  headers: IncomingHttpHeaders,
  args: unknown,
): Refusal | undefined {
  for (const { header, path, alias } of mirrored) {
    const sentPath = alias && isRecord(args) && Object.hasOwn(args, alias) ? path.with(0, alias) : path;
    const value = sentPath.reduce((holder, key) => (isRecord(holder) ? holder[key] : undefined), args);
    const mismatch = headerMismatch(headers, header, value);
    if (mismatch) return mismatch;
  }
  return undefined;
}

/** Reads the `x-mcp-header` marks of an input schema, and throws on one for which clients would drop the tool. */
export function mirroredArguments(inputSchema: object, aliases?: Map<string, string>): MirroredArgument[] {
  const found: MirroredArgument[] = [];
  const visit = (schema: unknown, path: string[] | undefined): void => {
    if (typeof schema !== 'object' || schema === null) return;
    for (const [keyword, value] of Object.entries(schema) as [string, unknown][]) {
      if (keyword === 'properties' && isRecord(value)) {
        for (const name of Object.keys(value)) visit(value[name], path && [...path, name]);
      } else if (keyword !== 'x-mcp-header') {
        visit(value, undefined);
      } else {
        const header = `mcp-param-${String(value).toLowerCase()}`;
        const types = [(schema as { type?: unknown }).type].flat().filter((type) => type !== 'null');
        const isPrimitive = types.every(
          (type) => type === 'string' || type === 'integer' || type === 'boolean',
        );
        const isName = typeof value === 'string' && HEADER_TOKEN.test(value);
        if (!path?.length || !isPrimitive || !isName || found.some((other) => other.header === header)) {
          throw new Error(
            `x-mcp-header ${JSON.stringify(value)} cannot be sent. Give it a header name of its own, ` +
              'on a string, integer or boolean field that is in no list or union.',
          );
        }
        found.push({ header, path, alias: aliases?.get(path[0]!) });
      }
    }
  };
  visit(inputSchema, []);
  return found;
}
