import assert from 'node:assert/strict';
import type { CallToolResult, ListToolsResult } from '@modelcontextprotocol/server';
import type { Order } from './apps/work.js';

export interface Request {
  path: string;
  headers: Record<string, string>;
  /** Without one the request is a GET. */
  body?: () => Buffer;
  /** Sends the server's bearer token. */
  signed?: boolean;
  /** The answer is checked as bytes, not as JSON. */
  isBinary?: boolean;
  /** Makes this a request that is sent once, and gives the one to measure from its answer. */
  next?(answer: unknown): Request;
  /** Throws unless these two successive answers are right. */
  check(first: unknown, second: unknown): void;
}

type Check<T> = (first: T, second: T) => void;

const JSON_TYPE = { 'content-type': 'application/json' };
const MODERN = '2026-07-28';
const MODERN_META = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': { name: 'bench', version: '1.0.0' },
};

/** Wherever it stands in a body, it becomes a text that was never sent. */
export const NEW_KEY = 'a-new-key';
let keys = 1e9;

function bodyOf(value: unknown): () => Buffer {
  const pieces = JSON.stringify(value)
    .split(NEW_KEY)
    .map((piece) => Buffer.from(piece));
  if (pieces.length === 1) return () => pieces[0]!;
  return () => {
    const key = Buffer.from(`key-${keys++}`);
    return Buffer.concat(pieces.flatMap((piece, at) => (at === 0 ? [piece] : [key, piece])));
  };
}

export const equals = (expected: unknown) => (answer: unknown) => assert.deepEqual(answer, expected);

export function rest(path: string, body: unknown, check: Check<never>): Request {
  return body ? { path, headers: JSON_TYPE, body: bodyOf(body), check } : { path, headers: {}, check };
}

export function upload(path: string, file: Buffer, check: Check<never>): Request {
  const head =
    'Content-Disposition: form-data; name="file"; filename="a.pdf"\r\nContent-Type: application/pdf';
  const boundary = '----formdata-7MA4YWxkTrZu0gW';
  const body = Buffer.concat([
    Buffer.from(`--${boundary}\r\n${head}\r\n\r\n`),
    file,
    Buffer.from(`\r\n--${boundary}--\r\n`),
  ]);
  return {
    path,
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    body: () => body,
    check,
  };
}

export type Era = 2025 | 2026;

export function rpc<Result>(
  era: Era,
  method: string,
  params: { name?: string; uri?: string; taskId?: string; arguments?: unknown; _meta?: object },
  check: Check<Result>,
): Request {
  const name = params.name ?? params.uri ?? params.taskId;
  const modern = era === 2026;
  const _meta = modern ? { ...MODERN_META, ...params._meta } : params._meta;
  return {
    path: '/mcp',
    headers: {
      ...JSON_TYPE,
      accept: 'application/json, text/event-stream',
      // The latest 2025 revision that every server here speaks.
      'mcp-protocol-version': modern ? MODERN : '2025-06-18',
      ...(modern && { 'mcp-method': method, ...(name && { 'mcp-name': name }) }),
    },
    body: bodyOf({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }),
    check: (first: { result: Result }, second: { result: Result }) => check(first.result, second.result),
  };
}

export const textOf = ({ content: [block] }: CallToolResult) => (block?.type === 'text' ? block.text : '');

export const gives = (expected: unknown) => (result: CallToolResult) => {
  assert.deepEqual(JSON.parse(textOf(result)), expected);
  assert.deepEqual(result.structuredContent ?? expected, expected);
};

/** As clients send it: with a progress token and an id of their own, both new for each call. */
export const call = (name: string, args: unknown, check: Check<CallToolResult>, era: Era = 2026) =>
  rpc(
    era,
    'tools/call',
    { name, arguments: args, _meta: { progressToken: NEW_KEY, 'example.com/callId': NEW_KEY } },
    check,
  );

export const list = (count: number, era: Era = 2026) =>
  rpc(era, 'tools/list', {}, ({ tools }: ListToolsResult) => {
    assert.equal(tools.length, count);
    assert.ok(tools.find(({ name }) => name === 'other_0')?.inputSchema.properties?.brand);
  });

export const signed = (request: Request): Request => ({ ...request, signed: true });

/** For mcp-lite, which streams its answer to any client that accepts a stream. */
export const jsonOnly = (request: Request): Request => ({
  ...request,
  headers: { ...request.headers, accept: 'application/json' },
});

export const orderOf = (lines: number, quantity = 2): Order => ({
  customer: { email: 'viewer@example.com' },
  lines: Array.from({ length: lines }, (_, index) => ({
    sku: `SKU-${index}`,
    quantity,
    price: { cents: 250, currency: 'EUR' },
  })),
});
