import type { HttpServer } from '@nestjs/common';
import type { ServerResponse } from 'node:http';
import getRawBody from 'raw-body';
import type { McpRequest } from '../../../mcp-request.js';
import { expressLayers, splitTarget, type RawRequest } from '../../open-routes.js';

export interface Visit {
  /** The platform's request, after the app's middleware. */
  request: McpRequest;
  raw: RawRequest;
}

export type Answer = { location: string } | { status: number; page: string };

export interface PageRoute {
  method: 'GET' | 'POST';
  path: string;
  /** Never rejects. */
  serve(visit: Visit): Promise<Answer>;
}

interface FastifyScope {
  register(plugin: (scope: FastifyScope) => Promise<void>): unknown;
  removeAllContentTypeParsers(): void;
  addContentTypeParser(type: string, parse: () => Promise<undefined>): void;
  route(options: {
    method: string;
    url: string;
    handler(request: McpRequest & { raw: RawRequest }, reply: { raw: ServerResponse; hijack(): void }): void;
  }): void;
}

const MAX_FORM_BYTES = 64 * 1024;

// `form-action` is left out because browsers also apply it to the redirect back to the client.
const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self'; " +
    "base-uri 'none'; frame-ancestors 'none'",
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Serves what a person's browser visits: after all of the app's middleware, and before its routes and guards. */
export function mountPages(adapter: HttpServer, routes: PageRoute[]): void {
  if (adapter.getType() === 'express') mountOnExpress(adapter, routes);
  else mountOnFastify(adapter.getInstance() as FastifyScope, routes);
}

function mountOnExpress(adapter: HttpServer, routes: PageRoute[]): void {
  adapter.use((raw: RawRequest, response: ServerResponse, next: () => void) => {
    const { path } = splitTarget(raw);
    const route = routes.find((each) => each.path === path && each.method === raw.method);
    if (route) void respond(route, { request: raw, raw }, response);
    else next();
  });

  // Nest has yet to mount the middleware of the app's modules, and offers no hook between those and its routes.
  // So this layer steps behind each of them as it arrives.
  const layers = expressLayers(adapter);
  const layer = layers.at(-1);
  const createFactory = adapter.createMiddlewareFactory.bind(adapter);
  adapter.createMiddlewareFactory = async (method) => {
    const mount = await createFactory(method);
    return (path, middleware) => {
      mount(path, middleware);
      layers.push(...layers.splice(layers.indexOf(layer), 1));
    };
  };
}

function mountOnFastify(app: FastifyScope, routes: PageRoute[]): void {
  app.register(async (scope) => {
    // The app may have no parser for forms, so the body is left for `readForm`.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', async () => undefined);
    for (const route of routes) {
      scope.route({
        method: route.method,
        url: route.path,
        handler(request, reply) {
          reply.hijack();
          void respond(route, { request, raw: request.raw }, reply.raw);
        },
      });
    }
  });
}

async function respond(route: PageRoute, visit: Visit, response: ServerResponse): Promise<void> {
  const answer = await route.serve(visit);
  if (response.headersSent) return;
  // The app's CORS settings must not let another site read a consent form.
  response.removeHeader('access-control-allow-origin');
  if ('location' in answer) {
    response.writeHead(303, { ...PAGE_HEADERS, location: answer.location }).end();
  } else {
    const headers = { ...PAGE_HEADERS, 'content-type': 'text/html; charset=utf-8' };
    response.writeHead(answer.status, headers).end(answer.page);
  }
}

/** The fields of a posted form, whether or not the app's parser has read it. An oversized one has none. */
export async function readForm({ request, raw }: Visit): Promise<Record<string, unknown>> {
  if (raw.readableEnded) return { ...(request.body as object) };
  const text = await getRawBody(raw, { limit: MAX_FORM_BYTES, encoding: true }).catch(() => {
    // Discard the rest, so that the browser can finish sending and read the refusal.
    raw.resume();
    return '';
  });
  return Object.fromEntries(new URLSearchParams(text));
}
