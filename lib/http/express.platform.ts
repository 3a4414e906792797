import type { IncomingMessage, ServerResponse } from 'node:http';
import { isScalar } from '../utils/values.js';
import { JSON_TYPE, type Platform } from './platform.js';

type Request = IncomingMessage & { _body?: boolean };

interface ExpressApp {
  request: object;
  response: object;
  router: { stack: unknown[] };
  get(setting: string): unknown;
  post(path: string, handler: (request: Request, response: unknown, next: () => void) => void): void;
}

export function expressPlatform(instance: unknown): Platform {
  const app = instance as ExpressApp;
  return {
    readsBodyOfGet: true,
    rawRequest: (request) => request as IncomingMessage,
    rawResponse: (response) => response as ServerResponse,
    prototypes: () => app,

    readBodies(path, read) {
      app.post(path, (request, _response, next) =>
        read(request, request, () => {
          // Later parsers leave a request alone if it has ended, has no length, or (body-parser 1) has this mark.
          request._body = true;
          if (!request.readableEnded) {
            delete request.headers['content-length'];
            delete request.headers['transfer-encoding'];
          }
          next();
        }),
      );
      const { stack } = app.router;
      stack.unshift(stack.pop());
    },

    // Not `res.send`, which hashes every body for an ETag that no POST needs.
    send(response, status, headers, json) {
      const raw = response as ServerResponse;
      raw.statusCode = status;
      for (const name in headers) raw.setHeader(name, headers[name]!);
      if (json) raw.setHeader('Content-Type', JSON_TYPE);
      raw.end(json);
    },

    openStream: (response, headers) => (response as ServerResponse).writeHead(200, headers),

    wrapResponse: (raw, request, like) =>
      Object.assign(raw, { req: request, locals: (like as { locals: unknown }).locals }),

    rewritesResults: (_request, response) =>
      [response, app.response].some(
        (holder) => Object.hasOwn(holder, 'json') || Object.hasOwn(holder, 'send'),
      ) || app.get('json replacer') !== undefined,

    reply(response, value) {
      const express = response as { json(body: unknown): void; send(body?: string): void };
      if (typeof value === 'object' && value !== null) express.json(value);
      else express.send(isScalar(value) ? String(value) : undefined);
    },
  };
}
