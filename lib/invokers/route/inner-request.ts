import { type IncomingHttpHeaders, IncomingMessage, type Server } from 'node:http';
import { type ExecutionContext, VersioningType } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { Exchange } from '../../http/exchange.js';
import { constructOn, Recording } from '../../http/recording.js';
import type { Route, RouteRequest } from './route.js';

// A symbol, never a header: only this library can say that a request is a tool's.
const DISPATCH = Symbol('errand');

export interface RouteDispatch {
  route: Route;
  /** The call's context, which middleware finds at `request.mcp`. */
  mcp: unknown;
  /** The request is about to be sent. */
  prepare?(request: object): void;
  /** The request got through the app's middleware and hooks to some route's first guard. */
  arrive(context: ExecutionContext, recording: Recording): void;
  /** The app answered it by itself. */
  answered(recording: Recording): void;
}

type Marked = { [DISPATCH]?: { dispatch: RouteDispatch; recording: Recording }; raw?: Marked; mcp?: unknown };

/** Headers that describe the endpoint's request, and would be untrue of the route's. */
const NOT_CARRIED = /^(:|content-|if-|(transfer-encoding|accept-encoding|expect|range|upgrade|te|trailer)$)/;

const markOf = (request: Marked): Marked[typeof DISPATCH] => request[DISPATCH] ?? request.raw?.[DISPATCH];

function headersFor(outer: IncomingHttpHeaders, route: Route, body: Buffer | undefined): IncomingHttpHeaders {
  const headers: IncomingHttpHeaders = {};
  for (const name in outer)
    if (!NOT_CARRIED.test(name) && !(name in route.headers) && outer[name] !== undefined)
      headers[name] = outer[name];
  for (const name in route.headers)
    if (route.headers[name] !== undefined) headers[name] = route.headers[name];
  if (outer[':authority']) headers.host ??= outer[':authority'] as string;
  if (body) {
    headers['content-type'] = 'application/json';
    headers['content-length'] = String(body.length);
  }
  return headers;
}

// The socket is the caller's: the inner request must neither read from it nor close it.
const readNothing = (): void => undefined;
const keepSocket = (_error: unknown, done: () => void): void => done();

/** Emits the route's own request on the app's HTTP server, so that it meets all that a client's request would. */
export function sendInward(
  server: Server,
  exchange: Exchange,
  { url, body }: RouteRequest,
  dispatch: RouteDispatch,
): void {
  const { platform } = exchange;
  const outer = platform.rawRequest(exchange.request);
  const prototypes = platform.prototypes();
  const request = constructOn<IncomingMessage & Marked>(IncomingMessage, prototypes.request, outer.socket);
  request._read = readNothing;
  request._destroy = keepSocket;
  request.httpVersion = '1.1';
  request.httpVersionMajor = request.httpVersionMinor = 1;
  request.method = dispatch.route.verb;
  request.url = url;
  request.headers = headersFor(outer.headers, dispatch.route, body);
  for (const name in request.headers) request.rawHeaders.push(name, String(request.headers[name]));
  request.complete = true;
  request.mcp = dispatch.mcp;
  if (body) request.push(body);
  request.push(null);

  const recording = new Recording(request, prototypes.response);
  recording.onEnd = () => dispatch.answered(recording);
  request[DISPATCH] = { dispatch, recording };
  dispatch.prepare?.(request);
  server.emit('request', request, recording.raw);
}

export function claimInnerRequest(context: ExecutionContext): boolean {
  const mark = markOf(context.getArgByIndex<Marked>(0));
  mark?.dispatch.arrive(context, mark.recording);
  return mark !== undefined;
}

/** A custom extractor cannot be run backwards, so it is told the version of a tool's route. */
export function announceVersions(config: ApplicationConfig): void {
  const options = config.getVersioning();
  if (options?.type !== VersioningType.CUSTOM) return;
  const extractor = (request: unknown): string | string[] =>
    markOf(request as Marked)?.dispatch.route.version ?? options.extractor(request);
  config.enableVersioning({ ...options, extractor });
}
