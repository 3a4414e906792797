import {
  type Attributes,
  type Context,
  type Histogram,
  type MeterProvider,
  metrics,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { Answer } from '../protocol/answer.js';
import { cached } from '../utils/values.js';

const SCOPE = 'nestjs-mcp-tools';
const BUCKET_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

// By provider: a meter that was asked for before the app registered its own records nothing, ever.
const histograms = new WeakMap<MeterProvider, Histogram>();

const createHistogram = (provider: MeterProvider): Histogram =>
  provider.getMeter(SCOPE).createHistogram('mcp.server.operation.duration', {
    unit: 's',
    description: 'The time from an MCP request to its answer.',
    advice: { explicitBucketBoundaries: BUCKET_SECONDS },
  });

/** `error.type`, with the JSON-RPC code where there is one. A question or a task is no error. */
function errorAttributes({ error, status, outcome, resultType }: Answer): Attributes | undefined {
  if (error) return { 'error.type': String(error.code), 'rpc.response.status_code': String(error.code) };
  if (status >= 400) return { 'error.type': String(status) };
  return outcome === 'OK' || resultType ? undefined : { 'error.type': 'tool_error' };
}

/** The span and the duration of one request or task, by OpenTelemetry's conventions for MCP. */
export class OperationSpan {
  readonly span: Span;
  readonly context: Context;
  /** Those with few values, which the duration has too. */
  private readonly shared: Attributes;
  private readonly startedAt = performance.now();

  constructor(
    private readonly method: string,
    revision: string | undefined,
    private readonly options: SpanOptions,
    parent: Context,
  ) {
    this.shared = { 'mcp.method.name': method };
    if (revision) this.shared['mcp.protocol.version'] = revision;
    options.attributes = Object.assign({}, options.attributes, this.shared);
    this.span = trace.getTracer(SCOPE).startSpan(method, options, parent);
    this.context = trace.setSpan(parent, this.span);
  }

  /** `isCommon` says that all callers have it. The names of each caller's own tools would be too many for a metric. */
  setTarget(kind: 'tool' | 'prompt', name: string, isCommon = true): void {
    const { span, shared } = this;
    span.updateName(`${this.method} ${name}`).setAttribute(`gen_ai.${kind}.name`, name);
    if (isCommon) shared[`gen_ai.${kind}.name`] = name;
    if (kind === 'tool')
      span.setAttribute('gen_ai.operation.name', (shared['gen_ai.operation.name'] = 'execute_tool'));
  }

  end(answer: Answer): Answer {
    const { span, shared } = this;
    const error = errorAttributes(answer);
    // The code alone, since a message may repeat an argument.
    if (error) span.setAttributes(error).setStatus({ code: SpanStatusCode.ERROR, message: answer.outcome });
    span.end();
    if (this.options.kind !== SpanKind.SERVER) return answer;
    const seconds = (performance.now() - this.startedAt) / 1000;
    cached(histograms, metrics.getMeterProvider(), createHistogram).record(
      seconds,
      Object.assign(shared, error),
    );
    return answer;
  }
}
