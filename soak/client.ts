import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Server } from './server.js';

interface Message {
  id?: unknown;
  params?: { message?: string };
  error?: { code: number; message: string };
  result?: {
    content?: { text: string }[];
    structuredContent?: unknown;
    taskId?: string;
    status?: string;
    result?: Message['result'];
    tools?: { name: string }[];
    contents?: { text: string }[];
    messages?: { content: { text: string } }[];
  };
}

export interface Reply extends Message {
  status: number | undefined;
  raw: string;
  /** What came before the answer in an event stream. */
  events: Message[];
  /** The tool's text, or the error's message. */
  text: string;
}

const MODERN = '2026-07-28';
const MODERN_META = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
};

export async function read(response: IncomingMessage): Promise<Reply> {
  const raw = await text(response);
  const isStream = response.headers['content-type']?.includes('event-stream');
  const messages = isStream ? [...raw.matchAll(/^data: (.*)$/gm)].map(([, data]) => data!) : [raw || '{}'];
  const events = messages.map((message) => JSON.parse(message) as Message);
  const answer = events.pop();
  const said = answer?.result?.content?.[0]?.text ?? answer?.error?.message ?? '';
  return { ...answer, status: response.statusCode, raw, events, text: said };
}

export type Client = ReturnType<typeof clientOf>;

/** One caller. Everything that it sends is marked with `trace`. */
export function clientOf({ url, agent, heard }: Server, token: string, trace: string, modern: boolean) {
  /** Resolves once the answer has begun. */
  async function post(body: string, headers?: OutgoingHttpHeaders): Promise<IncomingMessage> {
    const sent = request(url, {
      agent,
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        authorization: `Bearer ${token}`,
        'x-trace': trace,
        ...headers,
      },
    });
    sent.once('response', heard);
    // Once the answer has begun, a broken connection shows in reading it.
    sent.on('error', () => {});
    return (await once(sent.end(body), 'response'))[0] as IncomingMessage;
  }

  // Every caller uses the same id, so nothing may be routed by it.
  function open(
    method: string,
    params: { name?: string; uri?: string; taskId?: string; arguments?: unknown; notifications?: object },
    meta?: object,
  ) {
    const name = params.name ?? params.uri ?? params.taskId;
    const _meta = { ...(modern && MODERN_META), ...meta };
    const mirrored = {
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    };
    return post(
      JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }),
      modern ? mirrored : {},
    );
  }

  const rpc = async (...message: Parameters<typeof open>) => read(await open(...message));
  const call = (name: string, args?: unknown) => rpc('tools/call', { name, arguments: args });
  const stream = (name: string, args?: unknown) =>
    open('tools/call', { name, arguments: args }, { progressToken: 1 });
  return { post, open, rpc, call, stream };
}

export const says = (reply: Reply, pattern: RegExp) => assert.match(`${reply.status} ${reply.text}`, pattern);
