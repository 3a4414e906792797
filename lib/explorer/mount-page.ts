import type { IncomingMessage, ServerResponse } from 'node:http';
import type { HttpServer } from '@nestjs/common';
import { match } from 'path-to-regexp';
import { useLast } from '../http/express.platform.js';
import { cached } from '../utils/values.js';
import { PAGE, PAGE_HEADERS } from './page.js';

interface FastifyApp {
  get(
    url: string,
    handler: (request: unknown, reply: { headers(values: object): { send(body: Buffer): void } }) => void,
  ): void;
}

type ServeAt = (path: string) => void;

function onFastify(adapter: HttpServer): ServeAt {
  const app = adapter.getInstance() as FastifyApp;
  return (path) => app.get(path, (_request, reply) => reply.headers(PAGE_HEADERS).send(PAGE));
}

/** The paths are known only after Express has its 404 handler, so one middleware is mounted now and gets them later. */
function onExpress(adapter: HttpServer): ServeAt {
  const paths: ((path: string) => unknown)[] = [];
  const serve = ({ method, url = '' }: IncomingMessage, response: ServerResponse, next: () => void): void => {
    const isPage = (method === 'GET' || method === 'HEAD') && paths.some((is) => is(url.split('?', 1)[0]!));
    if (isPage) response.writeHead(200, PAGE_HEADERS).end(PAGE);
    else next();
  };
  useLast(adapter, serve);
  return (path) => void paths.push(match(path, { decode: false }));
}

const byAdapter = new WeakMap<HttpServer, ServeAt>();

/**
 * Gives the function that serves the page at a path: after the app's middleware, and past its guards, since a browser
 * that opens a page sends no token. It is no Nest route, so neither `routes` nor Swagger finds it.
 */
export function pageMounter(adapter: HttpServer): ServeAt {
  return cached(byAdapter, adapter, adapter.getType() === 'express' ? onExpress : onFastify);
}
