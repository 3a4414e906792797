import { IncomingMessage, type OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import type { HttpServer } from '@nestjs/common';
import type { McpRequest } from '../mcp-request.js';
import { isIdleAdapterHook } from '../nest/nest-internals.js';
import { BootError } from '../utils/boot-error.js';
import { cached } from '../utils/values.js';
import { bodyOf } from './body.js';
import { internalRequestOf } from './internal-request.js';
import { JSON_TYPE, type Platform, type RequestListener } from './platform.js';
import { Recording } from './recording.js';

const HIDDEN_HEADERS = Symbol('hidden headers');
const BODY_HEADERS = ['content-type', 'content-length', 'transfer-encoding'] as const;
const REQUEST_HOOKS = [
  'onRequest',
  'preParsing',
  'preValidation',
  'preHandler',
  'preSerialization',
  'onSend',
  'onResponse',
] as const;

type Hooks = Record<(typeof REQUEST_HOOKS)[number], Function[]>;

type Request = McpRequest & {
  raw: IncomingMessage & { originalUrl?: string; baseUrl?: string };
  [HIDDEN_HEADERS]?: (string | undefined)[];
};

interface Reply {
  raw: ServerResponse;
  request: Request;
  log: unknown;
  code(status: number): Reply;
  header(name: string, value: string): Reply;
  headers(values: object): Reply;
  getHeaders(): OutgoingHttpHeaders;
  hijack(): void;
  send(payload?: unknown): unknown;
}

interface RouteOptions extends Partial<Record<keyof Hooks, unknown>> {
  url: string;
  method: string | string[];
}

/** Fastify's private record of a route. A list of hooks that would be empty is null. */
interface RouteContext extends Record<keyof Hooks, Function[] | null> {
  config: { url?: string; method?: unknown };
  schema?: { response?: unknown };
}

interface FastifyApp {
  addHook(name: 'onRoute', hook: (route: RouteOptions) => void): void;
  routing: RequestListener;
  ready(): PromiseLike<unknown>;
}

const symbolOf = (holder: object, description: string): symbol | undefined =>
  Object.getOwnPropertySymbols(holder).find((key) => key.description === description);

const privateField = <T>(holder: object, description: string): T | undefined =>
  Reflect.get(holder, symbolOf(holder, description) ?? '') as T | undefined;

/** Hides the headers that announce a body, so that Fastify does not try to parse it again. */
function hideBody(request: Request, _reply: Reply, _payload: Readable, done: () => void): void {
  const { headers } = request.raw;
  request[HIDDEN_HEADERS] = BODY_HEADERS.map((name) => headers[name]);
  for (const name of BODY_HEADERS) if (headers[name] !== undefined) headers[name] = undefined;
  done();
}

function restoreHeaders(request: Request, _reply: Reply, done: () => void): void {
  request[HIDDEN_HEADERS]?.forEach((value, index) => {
    if (value !== undefined) request.raw.headers[BODY_HEADERS[index]!] = value;
  });
  done();
}

/** The endpoint has read the stream, and a hook such as fastify-raw-body's would wait for it. */
function replayBody(request: Request, _reply: Reply, _payload: Readable, done: Function): void {
  const body = bodyOf(request);
  done(null, Readable.from(Buffer.isBuffer(body) ? [body] : [], { objectMode: false }));
}

const OWN_HOOKS = new WeakSet<Function>();

// Counted, since Nest wraps each middleware function.
const ownMiddlewareCounts = new WeakMap<HttpServer, number>();

/** Adds middleware of this library's that leaves the endpoint's requests alone. */
export function useOnFastify(adapter: HttpServer, middleware: object): void {
  ownMiddlewareCounts.set(adapter, (ownMiddlewareCounts.get(adapter) ?? 0) + 1);
  adapter.use(middleware as never);
}

export function fastifyPlatform(instance: unknown, adapter: HttpServer): Platform {
  const app = instance as FastifyApp;
  const hooks = privateField<Hooks>(app, 'fastify.hooks');
  if (!Array.isArray(hooks?.onRequest))
    throw new BootError('This release of Fastify keeps its hooks elsewhere. Upgrade nestjs-mcp-tools.');
  let routeContext: symbol | undefined;
  let routeSerializer: symbol | undefined;
  let replySerializer: symbol | undefined;
  let endpointRoute: RouteOptions | undefined;
  let hasBusyHook: boolean | undefined;

  const routeOf = (request: object): RouteContext =>
    (request as Record<symbol, RouteContext>)[(routeContext ??= symbolOf(request, 'fastify.context')!)]!;
  const replyLike = (like: Reply, raw: ServerResponse, request: object): Reply =>
    Reflect.construct(like.constructor, [raw, request, like.log]) as Reply;
  const hookSkipper = (name: keyof Hooks): ((reply: Reply) => void) => {
    const routes = new WeakMap<RouteContext, PropertyDescriptor>();
    const without = (route: RouteContext): PropertyDescriptor => ({
      value: Object.create(route, { [name]: { value: null } }),
    });
    return (reply) => {
      const route = cached(routes, routeOf(reply.request), without);
      Object.defineProperty(reply, routeContext!, route);
    };
  };
  const [skipOnResponse, skipOnSend] = [hookSkipper('onResponse'), hookSkipper('onSend')];
  const isIdle = (hook: Function): boolean =>
    OWN_HOOKS.has(hook) ||
    isIdleAdapterHook(adapter, hook) ||
    (hook.name === 'runMiddie' &&
      privateField<unknown[]>(app, 'fastify-middie-middlewares')?.length ===
        (ownMiddlewareCounts.get(adapter) ?? 0));
  // Counted, since a route holds bound copies of its hooks. Every route inherits these.
  const idleOnSendCount = hooks.onSend.filter(isIdle).length;
  const hasOnSend = ({ onSend }: RouteContext): boolean =>
    onSend !== null && onSend.length !== idleOnSendCount;
  const hooksOfEndpoint = (name: keyof Hooks): Function[] =>
    [hooks[name], (endpointRoute?.[name] ?? []) as Function[]].flat();
  const hasMiddleware = (): boolean =>
    (hasBusyHook ??= !REQUEST_HOOKS.flatMap(hooksOfEndpoint).every(isIdle));

  return {
    readsBodyOfGet: false,
    rawRequest: (request) => (request as Request).raw,
    rawResponse: (response) => (response as Reply).raw,
    prototypes: () => ({ request: IncomingMessage.prototype, response: ServerResponse.prototype }),

    receiveFirst(path, handler) {
      const onRequest = (request: Request, reply: Reply, done: () => void): void => {
        internalRequestOf(request)?.prepare?.(request);
        const { config, preParsing } = routeOf(request);
        if (config.url !== path || request.method !== 'POST') return done();
        if (preParsing && preParsing.length > 1 && preParsing[0] !== replayBody)
          preParsing.unshift(replayBody);
        handler(request, reply, done);
      };
      for (const hook of [onRequest, hideBody, restoreHeaders]) OWN_HOOKS.add(hook);
      // `addHook` can only put a hook last.
      hooks.onRequest.unshift(onRequest);
      app.addHook('onRoute', (route) => {
        if (route.url !== path || route.method !== 'POST') return;
        endpointRoute = route;
        route.preParsing = [route.preParsing ?? [], hideBody].flat();
        route.preValidation = [restoreHeaders, route.preValidation ?? []].flat();
      });
    },

    hasMiddleware,
    middleware: () => REQUEST_HOOKS.flatMap((name) => hooks[name]),

    hijack(request, response) {
      const { raw } = request as Request;
      (response as Reply).hijack();
      // The app's onResponse hooks would clean up after onRequest hooks that never ran.
      if (hasMiddleware()) skipOnResponse(response as Reply);
      return { url: (raw.originalUrl ?? raw.url!).slice(raw.baseUrl?.length), listener: app.routing };
    },
    listener: (request, response) => app.routing(request, response),
    ready: () => Promise.resolve(app.ready()),
    // A parent Express app sets it.
    mountPath: (request) => (request as Request).raw.baseUrl ?? '',

    send(response, status, headers, json) {
      const reply = (response as Reply).code(status);
      if (headers) reply.headers(headers);
      if (json) reply.header('content-type', JSON_TYPE).send(json);
      else reply.send();
    },

    openStream(response, headers) {
      const reply = response as Reply;
      reply.hijack();
      reply.raw.writeHead(200, { ...reply.getHeaders(), ...headers });
    },

    wrapResponse(raw, request, like) {
      const reply = replyLike(like as Reply, raw, request);
      // The onSend hooks run only once, for the endpoint's own response.
      if (hasOnSend(routeOf((like as Reply).request))) skipOnSend(reply);
      return reply;
    },

    // Where the serializers cannot be found, assume that there are some.
    rewritesResults(request, response) {
      const route = routeOf(request);
      if (hasOnSend(route) || route.preSerialization !== null || route.schema?.response) return true;
      routeSerializer ??= symbolOf(route, 'fastify.replySerializerDefault');
      replySerializer ??= symbolOf(response, 'fastify.reply.serializer');
      if (!routeSerializer || !replySerializer) return true;
      return Boolean(Reflect.get(route, routeSerializer) ?? Reflect.get(response, replySerializer));
    },

    reply: (response, value) => void (response as Reply).send(value),
    end: (response, status) => void (response as Reply).code(status).send(),

    beforeStreamEnds(response, status) {
      const { request } = response as Reply;
      if (!hasOnSend(routeOf(request))) return undefined;
      const recording = new Recording(request.raw, ServerResponse.prototype);
      replyLike(response as Reply, recording.raw, request)
        .code(status)
        .send();
      return recording.settled();
    },
  };
}
