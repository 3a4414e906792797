import type { McpContext } from '../mcp-context.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import type { Answer } from '../protocol/answer.js';
import { isThenable } from '../utils/values.js';
import type { Call } from './call.js';
import { isContent } from '../results/envelope.js';
import { answerToQuestions, answerToStatus, unexpected } from './failures.js';
import { invoke, scopedHost } from '../invokers/invoke.js';
import { throughResponseHooks } from '../invokers/route/response-hooks.js';

/** Runs the method, and words what it gave, or the status that it set, as the call's answer. */
export async function resultOf(
  call: Call,
  handlerContext: HandlerContext,
  context: McpContext,
): Promise<Answer> {
  const { operation, exchange } = call;
  const { instead, pipeline } = operation;
  let value = await (instead
    ? instead(() => scopedHost(call, handlerContext), context)
    : invoke(call, handlerContext));
  // An interceptor may have made a value of the error that stopped the method at a question.
  if (call.stage === 'threw' && call.questions?.hasStopped) return answerToQuestions(call, call.questions);

  const { recording } = handlerContext;
  if (recording?.ended) {
    value = recording.body;
  } else if (
    pipeline.route &&
    !instead &&
    !isContent(value) &&
    (recording!.isWrapped ||
      exchange.platform.rewritesResults(handlerContext.request, handlerContext.response))
  ) {
    value = await throughResponseHooks(call, handlerContext.response, recording!, value);
  }
  const status = recording?.raw.statusCode ?? 200;
  if (status >= 400) return answerToStatus(call, handlerContext, status, value);
  // A REST client gets nothing of what such a route returns.
  if (status === 204 && !operation.outputSchema) value = undefined;

  // Not for the app's filters: the method has done its work, whatever becomes of the result.
  try {
    const presented = operation.present(value, call);
    const outcome = isThenable(presented) ? await presented : presented;
    return 'outcome' in outcome ? outcome : call.failed(outcome);
  } catch (error) {
    return unexpected(call, error);
  }
}
