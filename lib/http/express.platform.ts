import type { IncomingMessage, ServerResponse } from 'node:http';
import type { HttpServer } from '@nestjs/common';
import { onModuleMiddleware } from '../nest/module-middleware.js';
import { isIdleAdapterHook } from '../nest/nest-internals.js';
import { isScalar } from '../utils/values.js';
import { type EarlyHandler, JSON_TYPE, type Platform, type RequestListener } from './platform.js';

type Request = IncomingMessage & { _body?: boolean; baseUrl?: string; app?: ExpressApp };

interface Layer {
  handle: Function;
  route?: { path: unknown; methods: Record<string, boolean | undefined> };
  match(path: string): boolean;
}

interface ExpressApp extends RequestListener {
  request: object;
  response: object;
  router: { stack: Layer[] };
  parent?: ExpressApp;
  mountpath: unknown;
  on(event: 'mount', listener: () => void): void;
  use(handler: object): void;
  get(setting: string): unknown;
  post(path: string, handler: (request: Request, response: object, next: () => void) => void): void;
}

/** The parsers that Nest adds, which skip a body that has been read. Told by their code, since an app may reuse their names. */
const BODY_PARSER = /^function (json|urlencoded)Parser\b.*\bread\(req, res, next, parse, debug,/s;

/** The library's own middleware. It serves other paths, and passes a request for the endpoint on untouched. */
const ownMiddleware = new WeakSet<object>();

/** Moves the layer that was added last ahead of all the others. */
function runLastLayerFirst({ router: { stack } }: ExpressApp): void {
  stack.unshift(stack.pop()!);
}

/** Mounts the library's own middleware before all of the app's. */
export function useFirst(app: unknown, middleware: object): void {
  ownMiddleware.add(middleware);
  (app as ExpressApp).use(middleware);
  runLastLayerFirst(app as ExpressApp);
}

/** Mounts the library's own middleware after all of the app's, and before its routes. Call it from `configure`. */
export function useLast(adapter: HttpServer, middleware: object): void {
  const app = adapter.getInstance() as ExpressApp;
  ownMiddleware.add(middleware);
  app.use(middleware);
  const { stack } = app.router;
  const layer = stack.at(-1)!;
  onModuleMiddleware(adapter, () => stack.push(...stack.splice(stack.indexOf(layer), 1)));
}

const outermost = (app: ExpressApp): ExpressApp => (app.parent ? outermost(app.parent) : app);

function pathInParent({ mountpath }: ExpressApp): string | undefined {
  return typeof mountpath === 'string' ? mountpath.replace(/\/$/, '') : undefined;
}

/** If the app is mounted in a parent app, now or later, the handler also runs before the parent's middleware. */
function receiveFirstIn(app: ExpressApp, path: string, handler: EarlyHandler): void {
  app.post(path, (request, response, next) =>
    handler(request, response, () => {
      // Later parsers skip a request that has ended, has no length, or (body-parser 1) has this mark.
      request._body = true;
      if (!request.readableEnded) {
        delete request.headers['content-length'];
        delete request.headers['transfer-encoding'];
      }
      next();
    }),
  );
  runLastLayerFirst(app);
  const receiveFirstInParent = (): void => {
    const prefix = pathInParent(app);
    if (app.parent && prefix !== undefined) receiveFirstIn(app.parent, prefix + path, handler);
  };
  app.on('mount', receiveFirstInParent);
  receiveFirstInParent();
}

function hasMiddlewareFor({ router: { stack } }: ExpressApp, adapter: HttpServer, path: string): boolean {
  // Other layers cannot be matched against a pattern.
  if (/[:*{]/.test(path)) return true;
  const own = stack.flatMap(({ route }, at) => (route?.path === path && route.methods.post ? [at] : []));
  if (own.length !== 2) return true;
  return stack.slice(0, own[1]).some((layer, at) => {
    const { route, handle } = layer;
    if (ownMiddleware.has(handle) || isIdleAdapterHook(adapter, handle)) return false;
    const takesPost = route ? route.methods.post || route.methods._all : !BODY_PARSER.test(String(handle));
    return at !== own[0] && takesPost && (layer.match(path) || layer.match(`${path}/`));
  });
}

export function expressPlatform(instance: unknown, adapter: HttpServer): Platform {
  const app = instance as ExpressApp;
  let endpointPath = '';
  let checked = { layers: 0, hasMiddleware: true };
  return {
    readsBodyOfGet: true,
    rawRequest: (request) => request as IncomingMessage,
    rawResponse: (response) => response as ServerResponse,
    prototypes: () => app,
    receiveFirst: (path, handler) => receiveFirstIn(app, (endpointPath = path), handler),

    hasMiddleware() {
      const layers = app.router.stack.length;
      if (layers !== checked.layers)
        checked = { layers, hasMiddleware: hasMiddlewareFor(app, adapter, endpointPath) };
      return checked.hasMiddleware || app.parent !== undefined;
    },

    middleware: () => app.router.stack.flatMap(({ route, handle }) => (route ? [] : handle)),

    hijack: (request) => ({ url: request.url!, listener: (request as Request).app! }),
    listener: (request, response) => outermost(app)(request, response),
    ready: () => Promise.resolve(),
    mountPath: (request) => (request as Request).baseUrl ?? '',

    // Not `res.send`, which hashes every body for an ETag that no POST needs.
    send(response, status, headers, json) {
      const raw = response as ServerResponse;
      raw.statusCode = status;
      for (const name in headers) raw.setHeader(name, headers[name]!);
      if (json) raw.setHeader('Content-Type', JSON_TYPE);
      raw.end(json);
    },

    openStream: (response, headers) => void (response as ServerResponse).writeHead(200, headers),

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

    end(response, status) {
      const raw = response as ServerResponse;
      raw.statusCode = status;
      raw.end();
    },

    beforeStreamEnds: () => undefined,
  };
}
