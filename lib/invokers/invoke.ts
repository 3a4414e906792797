import type { NestInterceptor } from '@nestjs/common';
import {
  fromEvent,
  isObservable,
  lastValueFrom,
  type Observable,
  ReplaySubject,
  share,
  takeUntil,
  tap,
} from 'rxjs';
import type { Call, Stage } from '../call/call.js';
import { InvalidArguments } from '../call/failures.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import { McpToolError } from '../mcp-tool.error.js';
import { isScopedFactory } from '../nest/nest-app.js';
import { intercept, markRejectedByPipes } from '../nest/nest-internals.js';
import { parameterValues } from '../parameters/binding.js';
import { contentIn, isContent, unwrapped } from '../results/envelope.js';
import { forEachStream, isSequence } from '../results/streams.js';
import { muteErrors } from '../utils/streams.js';

/** Later subscribers get the first run's last value, or its error. */
const ONCE = {
  connector: () => new ReplaySubject(1),
  resetOnError: false,
  resetOnComplete: false,
  resetOnRefCountZero: false,
};

const NOT_RUN_AGAIN =
  'The server tried to repeat this write, as it does after a failed commit, but an idempotencyKey runs only once. ' +
  'Check whether it took effect before you try with a new key.';

/** Must run as soon as a value is there: a stream may fail before it is read, or never be read at all. */
function trackStreams(call: Call, value: unknown): void {
  forEachStream(value, (stream, isOwned) => (isOwned ? call.streams.add(stream) : muteErrors(stream)));
}

/** Tracks the streams that the next interceptor gives this one, which may drop or delay them. */
function withTracking(call: Call, interceptor: NestInterceptor): NestInterceptor {
  const track = (value: unknown): void => trackStreams(call, value);
  return {
    intercept: (context, next) =>
      interceptor.intercept(context, { handle: () => next.handle().pipe(tap(track)) }),
  };
}

async function callMethod(call: Call, handlerContext: HandlerContext, host: object): Promise<unknown> {
  const { binding, handler } = call.operation.pipeline;
  let values: unknown[];
  try {
    const parameters = await parameterValues(binding, handlerContext, call.args);
    if (!parameters.ok) throw new InvalidArguments(parameters.problems);
    values = parameters.value;
  } catch (error) {
    if (binding.form) markRejectedByPipes(handlerContext.request);
    throw error;
  }
  if (call.beforeMethod) await call.beforeMethod();
  call.assertWanted();
  call.stage = 'running';
  try {
    // Looked up now, since tracing and transaction libraries replace methods after the boot.
    let returned: unknown = await (host as Record<string, (...values: unknown[]) => unknown>)[handler.key]!(
      ...values,
    );
    trackStreams(call, returned);
    // A generator does its work as it is read, which has to be inside the interceptors and their transactions.
    if (isSequence(returned)) returned = await call.streams.entriesOf(returned);
    call.stage = 'returned';
    return isObservable(returned) ? untilDone(call, returned) : returned;
  } catch (error) {
    call.stage = 'threw';
    throw error;
  }
}

/** Tracks an Observable's values. A single late one is an answer. More are a feed, which may never end. */
function valueWatcher(call: Call): (value: unknown) => void {
  let count = 0;
  return (value) => {
    trackStreams(call, value);
    if (++count > 1) call.signal.throwIfAborted();
  };
}

/** Tracks an Observable's stage, and unsubscribes when the call is aborted, unless a retry may still want the answer. */
function untilDone(call: Call, values: Observable<unknown>): Observable<unknown> {
  const enter = (stage: Stage) => (): void => void (call.stage = stage);
  const signal = call.lease ? call.streams.signal : call.signal;
  signal.throwIfAborted();
  const next = valueWatcher(call);
  const watched = values.pipe(
    tap({ subscribe: enter('running'), next, complete: enter('returned'), error: enter('threw') }),
    // It must fail, not complete: an interceptor would cache or commit what it had emitted so far.
    takeUntil(fromEvent(signal, 'abort').pipe(tap(() => signal.throwIfAborted()))),
  );
  return call.lease ? watched.pipe(share(ONCE)) : watched;
}

/** The method's instance for this call. */
export async function scopedHost(call: Call, handlerContext: HandlerContext): Promise<object> {
  const { handler } = call.operation.pipeline;
  const { host } = handler;
  const instance = await handlerContext.scope.get(host);
  // A scoped factory may give a subclass, whose guards the boot never saw.
  if (!isScopedFactory(host) || instance.constructor === handler.type) return instance;
  throw new Error(
    `The factory of ${handler.type.name} gave a ${instance.constructor.name}. Provide it under its own class.`,
  );
}

/** Runs the interceptors, the pipes and the method, and gives what a route would have sent. */
export async function invoke(call: Call, handlerContext: HandlerContext): Promise<unknown> {
  const { pipeline, outputSchema } = call.operation;
  const host = pipeline.handler.host.instance ?? (await scopedHost(call, handlerContext));
  if (pipeline.interceptors.length === 0) {
    const value = await callMethod(call, handlerContext, host);
    return isObservable(value) ? lastValueFrom(value, { defaultValue: undefined }) : value;
  }

  const chain: NestInterceptor[] = [];
  for (const interceptor of pipeline.interceptors) {
    const instance = interceptor.instance ?? (await handlerContext.scope.get(interceptor));
    chain.push(chain.length === pipeline.interceptors.length - 1 ? instance : withTracking(call, instance));
  }
  let returned: unknown;
  let run: Promise<unknown> | undefined;
  /** Under a key, an error that stands whatever an interceptor falls back on. */
  let failure: unknown;
  const noteCutOff = (error: unknown): void => {
    // After an error of the method's own, the stage is `threw`.
    if (call.lease && call.stage === 'running') failure = error;
  };
  const values = await intercept(chain, handlerContext.contextFor(pipeline.handler), host, async () => {
    // An interceptor that retries must not run a key's method again, nor ask an open question twice.
    const isRetry = run !== undefined && (call.operation.keyed || call.questions?.hasStopped);
    const value = await (isRetry ? run : (run = callMethod(call, handlerContext, host)));
    // The retry is for an error after the method, such as a failed COMMIT, so the first run's value cannot be trusted.
    if (isRetry && call.operation.keyed && call.stage !== 'threw')
      throw (failure = new McpToolError('OUTCOME_UNKNOWN', NOT_RUN_AGAIN));
    return isObservable(value)
      ? value.pipe(tap({ next: (emitted) => (returned = emitted), error: noteCutOff }))
      : (returned = value);
  });
  const value = await lastValueFrom((values as Observable<unknown>).pipe(tap(valueWatcher(call))), {
    defaultValue: undefined,
  });
  if (failure) throw failure;
  if (isContent(returned)) return contentIn(value, returned) ?? value;
  return outputSchema ? unwrapped(value, returned, outputSchema) : value;
}
