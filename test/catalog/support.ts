import { request as httpRequest } from 'node:http';
import { type CanActivate, type ExecutionContext, Injectable, UnauthorizedException } from '@nestjs/common';
import { MODERN, until } from '../support/app.js';

export const users: Record<string, any> = {};

export function resetUsers() {
  for (const name of Object.keys(users)) delete users[name];
  users.ann = { id: 'ann', permissions: ['read', 'admin'] };
  users.bob = { id: 'bob', permissions: ['read'] };
}

@Injectable()
export class LoginGuard implements CanActivate {
  canActivate(context: ExecutionContext) {
    const request = context.switchToHttp().getRequest();
    request.user = users[request.headers.authorization?.replace(/^Bearer (app-)?/, '')];
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}

/** Middleware that holds the only connection of a pool until its request has ended. */
export function poolOfOne() {
  const waiting: (() => void)[] = [];
  const pool = {
    inUse: 0,
    middleware: (_request: unknown, response: any, next: () => void) => {
      const take = () => {
        pool.inUse++;
        response.once('close', () => (pool.inUse--, waiting.shift()?.()));
        next();
      };
      if (pool.inUse === 0) take();
      else waiting.push(take);
    },
  };
  return pool;
}

export function listenRequest(notifications: unknown, token?: string) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const method = 'subscriptions/listen';
  return {
    body: JSON.stringify({ jsonrpc: '2.0', id: 7, method, params: { _meta, notifications } }),
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(token && { authorization: `Bearer ${token}` }),
    },
  };
}

/** Opens a `subscriptions/listen` stream, and waits for its first message or its refusal. */
export async function listen(url: string, notifications: unknown, token?: string, moreHeaders = {}) {
  const { headers, body } = listenRequest(notifications, token);
  const request = httpRequest(url, { method: 'POST', agent: false, headers: { ...headers, ...moreHeaders } });
  let text = '';
  const stream = {
    status: 0,
    ended: false,
    close: () => request.destroy(),
    get messages(): any[] {
      if (text.startsWith('{')) return stream.ended ? [JSON.parse(text)] : [];
      return [...text.matchAll(/^data: (.*)\n/gm)].map(([, data]) => JSON.parse(data));
    },
    get granted() {
      return stream.messages[0].params.notifications;
    },
    /** The URI of each update, and the name of each list that changed. */
    get heard(): string[] {
      const notifications = stream.messages.slice(1).filter(({ method }) => method);
      return notifications.map(({ method, params }) => params.uri ?? method.split('/')[1]);
    },
  };
  request.on('error', () => (stream.ended = true));
  request.on('response', (response) => {
    stream.status = response.statusCode!;
    response.on('data', (chunk) => (text += chunk)).on('close', () => (stream.ended = true));
  });
  request.end(body);
  await until(() => stream.ended || stream.messages.length > 0);
  return stream;
}
