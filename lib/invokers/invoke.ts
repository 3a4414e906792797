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
import { McpToolError } from '../mcp-tool.error.js';
import { intercept, markRejectedByPipes } from '../nest/nest-internals.js';
import { parameterValues } from '../parameters/binding.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import type { Call, Stage } from '../call/call.js';
import { contentIn, isContent, unwrapped } from '../results/envelope.js';
import { InvalidArguments } from '../call/failures.js';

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
    const returned: unknown = await (host as Record<string, (...values: unknown[]) => unknown>)[handler.key]!(
      ...values,
    );
    call.stage = 'returned';
    return isObservable(returned) ? untilDone(call, returned) : returned;
  } catch (error) {
    call.stage = 'threw';
    throw error;
  }
}

/** An Observable does its work once subscribed. It is dropped with the call, unless a key wants its answer. */
function untilDone(call: Call, values: Observable<unknown>): Observable<unknown> {
  const enter = (stage: Stage) => (): void => void (call.stage = stage);
  const watched = values.pipe(
    tap({ subscribe: enter('running'), complete: enter('returned'), error: enter('threw') }),
  );
  if (call.lease) return watched.pipe(share(ONCE));
  const { signal } = call;
  signal.throwIfAborted();
  // It must fail, not complete: an interceptor would cache or commit what it had emitted so far.
  return watched.pipe(takeUntil(fromEvent(signal, 'abort').pipe(tap(() => signal.throwIfAborted()))));
}

/** The method's instance for this call. */
export async function scopedHost(call: Call, handlerContext: HandlerContext): Promise<object> {
  const { handler } = call.operation.pipeline;
  const { host } = handler;
  const instance = await handlerContext.scope.get(host);
  // A scoped factory may give a subclass, whose guards the boot never saw.
  if (!host.wrapper?.isFactory || instance.constructor === handler.type) return instance;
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

  const chain = [];
  for (const interceptor of pipeline.interceptors)
    chain.push(interceptor.instance ?? (await handlerContext.scope.get(interceptor)));
  let returned: unknown;
  let run: Promise<unknown> | undefined;
  let refusedRetry: Error | undefined;
  const values = await intercept(chain, handlerContext.contextFor(pipeline.handler), host, async () => {
    // An interceptor that retries must not run a key's method again, nor ask an open question twice.
    const isRetry = run !== undefined && (call.operation.keyed || call.questions?.hasStopped);
    const value = await (isRetry ? run : (run = callMethod(call, handlerContext, host)));
    // What failed came after the method, perhaps its COMMIT, so the first run's value proves nothing.
    if (isRetry && call.operation.keyed && call.stage !== 'threw')
      throw (refusedRetry = new McpToolError('OUTCOME_UNKNOWN', NOT_RUN_AGAIN));
    return isObservable(value) ? value.pipe(tap((emitted) => (returned = emitted))) : (returned = value);
  });
  const value = await lastValueFrom(values as Observable<unknown>, { defaultValue: undefined });
  // The interceptor may have fallen back on the first run's value.
  if (refusedRetry) throw refusedRetry;
  if (isContent(returned)) return contentIn(value, returned) ?? value;
  return outputSchema ? unwrapped(value, returned, outputSchema) : value;
}
