import { IncomingMessage, type OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import type { McpRequest } from '../mcp-request.js';
import { JSON_TYPE, type Platform } from './platform.js';

const HIDDEN_HEADERS = Symbol('hidden headers');
const BODY_HEADERS = ['content-type', 'content-length', 'transfer-encoding'] as const;

type Request = McpRequest & { raw: IncomingMessage; [HIDDEN_HEADERS]?: (string | undefined)[] };

interface Reply {
  raw: ServerResponse;
  log: unknown;
  code(status: number): Reply;
  header(name: string, value: string): Reply;
  headers(values: object): Reply;
  getHeaders(): OutgoingHttpHeaders;
  hijack(): void;
  send(payload?: unknown): unknown;
}

interface RouteOptions {
  url: string;
  method: string | string[];
  preParsing?: unknown;
  preValidation?: unknown;
}

interface RouteContext {
  onSend: unknown;
  preSerialization: unknown;
  schema?: { response?: unknown };
}

interface FastifyApp {
  addHook(name: 'onRoute', hook: (route: RouteOptions) => void): void;
}

const symbolOf = (holder: object, description: string): symbol | undefined =>
  Object.getOwnPropertySymbols(holder).find((key) => key.description === description);

/** Fastify parses no body that the headers do not announce. */
function hideBody(request: Request): void {
  const { headers } = request.raw;
  request[HIDDEN_HEADERS] = BODY_HEADERS.map((name) => headers[name]);
  for (const name of BODY_HEADERS) if (headers[name] !== undefined) headers[name] = undefined;
}

function restoreHeaders(request: Request, _reply: Reply, done: () => void): void {
  request[HIDDEN_HEADERS]?.forEach((value, index) => {
    if (value !== undefined) request.raw.headers[BODY_HEADERS[index]!] = value;
  });
  done();
}

export function fastifyPlatform(instance: unknown): Platform {
  let routeContext: symbol | undefined;
  let routeSerializer: symbol | undefined;
  let replySerializer: symbol | undefined;
  return {
    readsBodyOfGet: false,
    rawRequest: (request) => (request as Request).raw,
    rawResponse: (response) => (response as Reply).raw,
    prototypes: () => ({ request: IncomingMessage.prototype, response: ServerResponse.prototype }),

    readBodies(path, read) {
      const preParsing = (request: Request, _reply: Reply, payload: Readable, done: () => void): void =>
        read(request, payload, () => {
          hideBody(request);
          done();
        });
      (instance as FastifyApp).addHook('onRoute', (route) => {
        if (route.url !== path || route.method !== 'POST') return;
        route.preParsing = [route.preParsing ?? [], preParsing].flat();
        route.preValidation = [restoreHeaders, route.preValidation ?? []].flat();
      });
    },

    send(response, status, headers, json) {
      const reply = (response as Reply).code(status);
      if (headers) reply.headers(headers);
      if (json) reply.header('content-type', JSON_TYPE).send(json);
      else reply.send();
    },

    openStream(response, headers) {
      const reply = response as Reply;
      reply.hijack();
      return reply.raw.writeHead(200, { ...reply.getHeaders(), ...headers });
    },

    wrapResponse: (raw, request, like) =>
      Reflect.construct(like.constructor, [raw, request, (like as Reply).log]) as Reply,

    // A route's hooks are private to Fastify. Where they cannot be found, assume that there are some.
    rewritesResults(request, response) {
      routeContext ??= symbolOf(request, 'fastify.context');
      const route = routeContext && (request as Record<symbol, RouteContext>)[routeContext];
      if (route?.onSend !== null || route.preSerialization !== null || route.schema?.response) return true;
      routeSerializer ??= symbolOf(route, 'fastify.replySerializerDefault');
      replySerializer ??= symbolOf(response, 'fastify.reply.serializer');
      if (!routeSerializer || !replySerializer) return true;
      return Boolean(Reflect.get(route, routeSerializer) ?? Reflect.get(response, replySerializer));
    },

    reply: (response, value) => void (response as Reply).send(value),
  };
}
