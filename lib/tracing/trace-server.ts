import {
  type Context,
  context,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  type TextMapGetter,
  trace,
} from '@opentelemetry/api';
import type { CallRequest } from '../call/call.js';
import type { Exchange } from '../http/exchange.js';
import type { McpRequest } from '../mcp-request.js';
import type { Answer } from '../protocol/answer.js';
import { idOf } from '../protocol/message.js';
import { REVISIONS } from '../protocol/revisions.js';
import { BUILT_IN_TOOLS } from '../registry/names.js';
import type { Resource } from '../registry/resource.js';
import type { JsonObject } from '../schema/model/types.js';
import type { McpServer } from '../server/mcp-server.js';
import { isRecord } from '../utils/values.js';
import { OperationSpan } from './operation-span.js';

const NOTIFICATIONS = /^notifications\/(initialized|cancelled|progress|roots\/list_changed)$/;
/** The limit of W3C baggage, the longest of the fields. */
const MAX_FIELD_CHARS = 8192;
const MAX_ID_CHARS = 100;

/** `_meta` is the client's JSON, and propagators expect the text of headers. */
const FROM_META: TextMapGetter<JsonObject> = {
  keys: Object.keys,
  get(meta, name) {
    const value = meta[name];
    return typeof value === 'string' && value.length <= MAX_FIELD_CHARS ? value : undefined;
  },
};

const spans = new WeakMap<McpRequest, OperationSpan>();

const fieldsOf = (value: unknown): JsonObject => (isRecord(value) ? value : {});

function revisionOf({ headers }: McpRequest): string | undefined {
  return REVISIONS.find((revision) => revision === headers['mcp-protocol-version']);
}

/**
 * A method's own request, and a queued task, take their headers from the endpoint's request. HTTP instrumentation
 * looks for a span's parent there and nowhere else.
 */
function passOn(active: Context, { headers }: McpRequest): void {
  // It belongs to the HTTP request's trace, which may be another.
  if (headers.tracestate !== undefined) delete headers.tracestate;
  propagation.inject(active, headers);
}

/** Only names that the server knows go into a span's name or a metric, since a client can send any number of others. */
function startRequestSpan({ methods }: McpServer, request: McpRequest): OperationSpan {
  const { method: sent, params } = fieldsOf(request.body);
  const { name, _meta } = fieldsOf(params);
  const method =
    typeof sent === 'string' && (methods.has(sent) || NOTIFICATIONS.test(sent)) ? sent : '_OTHER';
  const id = idOf(request.body);
  const ambient = context.active();
  const parent = isRecord(_meta) ? propagation.extract(ambient, _meta, FROM_META) : ambient;
  const http = trace.getSpanContext(ambient);
  const options = {
    kind: SpanKind.SERVER,
    links: http && http !== trace.getSpanContext(parent) ? [{ context: http }] : undefined,
    attributes: id === null ? undefined : { 'jsonrpc.request.id': String(id).slice(0, MAX_ID_CHARS) },
  };
  const span = new OperationSpan(method, revisionOf(request), options, parent);
  if (method === 'tools/call' && BUILT_IN_TOOLS.includes(name as string))
    span.setTarget('tool', name as string);
  return span;
}

function describeCall(
  { registry }: McpServer,
  span: OperationSpan,
  { operation, message }: CallRequest,
): void {
  const { name } = operation;
  if (message.method === 'tools/call') span.setTarget('tool', name, registry.tools.has(name));
  else if (message.method === 'prompts/get') span.setTarget('prompt', name);
  // The template, since its variables are arguments.
  else if (message.method === 'resources/read')
    span.span.setAttribute('mcp.resource.uri', (operation as Resource).uri);
}

/** Puts each request in a span, and each call that a worker makes. */
export function traceServer(server: McpServer, untraced: McpServer['dispatch']): void {
  async function answer(exchange: Exchange, span: OperationSpan): Promise<Answer> {
    try {
      return span.end(await untraced(exchange));
    } catch (error) {
      return span.end(server.answerToFault(error, exchange));
    }
  }

  server.dispatch = (exchange) => {
    const { request } = exchange;
    const span = startRequestSpan(server, request);
    spans.set(request, span);
    passOn(span.context, request);
    if (exchange.isDetached) {
      // It returns to the async context from before the middleware, which has no span of ours.
      const afterRequest = exchange.afterRequest.bind(exchange);
      const inSpan: typeof afterRequest = (next) => afterRequest(() => context.with(span.context, next));
      exchange.afterRequest = inSpan;
    }
    return context.with(span.context, answer, undefined, exchange, span);
  };

  server.runtime.aroundCall = (call, { request }, run) => {
    const ofRequest = spans.get(request);
    if (ofRequest) {
      describeCall(server, ofRequest, call);
      return run();
    }
    const { method, meta } = call.message;
    const parent = propagation.extract(propagation.extract(ROOT_CONTEXT, meta, FROM_META), request.headers);
    const span = new OperationSpan(method, revisionOf(request), { kind: SpanKind.CONSUMER }, parent);
    describeCall(server, span, call);
    passOn(span.context, request);
    return context.with(span.context, run).then((given) => span.end(given));
  };
}
