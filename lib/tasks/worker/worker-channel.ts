import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { readBody } from '../../http/body.js';
import type { Channel } from '../../http/channel.js';
import type { Platform } from '../../http/platform.js';
import type { McpRequest } from '../../mcp-request.js';
import type { Message } from '../../protocol/message.js';
import type { QueuedCall } from '../task-record.js';

/** Stands for the client's request, which has long ended. The method's own request is made from it. */
export function workerChannel(
  platform: Platform,
  url: string,
  { ip, headers, modern }: QueuedCall,
  { id, method, params }: Message,
): Channel {
  const socket = Object.defineProperty(new Socket(), 'remoteAddress', { value: ip });
  const raw = new IncomingMessage(socket);
  const request: IncomingMessage & McpRequest = Object.assign(raw, {
    raw,
    url,
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    query: {},
    params: {},
    body: { jsonrpc: '2.0', id, method, params },
    readable: false,
  });
  readBody(request, request, Infinity, () => undefined);
  const response = new ServerResponse(raw);
  return {
    platform,
    request,
    response: Object.assign(response, { raw: response }),
    modern,
    bearerToken: undefined,
    credentials: [],
    isDetached: true,
    clientLeft: false,
    onClientLeft: () => undefined,
    stream: () => undefined,
    afterRequest: (next) => next(),
    setCookies: () => undefined,
  };
}
