import { permissionsOf } from '../auth/caller.js';
import { isPermitted, lacksPermission } from '../auth/refusals.js';
import type { McpContext } from '../mcp-context.js';
import { furtherProblems } from '../parameters/binding.js';
import { forbidden, passesGuards } from '../enhancers/guards.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import { type Answer, Refusal } from '../protocol/answer.js';
import { MAX_PROBLEMS } from '../schema/model/problems.js';
import type { Call } from './call.js';
import { answerToError, InvalidArguments, unexpected } from './failures.js';
import { claimKey, endLease } from './keyed.js';
import { Questions } from '../interaction/questions.js';
import { resultOf } from './result.js';

/** Throws unless the request's present user holds what the operation needs. */
export async function requirePermissions(call: Call): Promise<void> {
  const { server, caller, exchange, operation } = call;
  const held = (call.permissions = await permissionsOf(server.options, caller, call.request));
  if (isPermitted(caller, held, operation.permissions)) return;
  throw new Refusal(lacksPermission(exchange, server.gate.oauth, caller, held, operation.permissions));
}

/** What repair found, with all else that is wrong, so that a model can mend its call in one try. */
async function invalidArguments(
  { problems, operation, args }: Call,
  handlerContext: HandlerContext,
): Promise<Error> {
  if (problems.length > MAX_PROBLEMS) return new InvalidArguments(problems);
  const known = new Set(problems.map(({ path }) => path));
  const further = await furtherProblems(operation.pipeline.binding, handlerContext, args);
  return new InvalidArguments([...problems, ...further.filter(({ path }) => !known.has(path))]);
}

/** The status that the method's own response ends with, for the app's access log. */
function statusOf({ outcome, appStatus, status }: Answer, recorded: number): number {
  if (outcome === 'OK') return recorded;
  return appStatus ?? (status >= 400 ? status : 400);
}

/** Guards, permissions, arguments, the idempotency key, then the method. It answers the call and never rejects. */
export async function execute(
  call: Call,
  handlerContext: HandlerContext,
  context: McpContext,
): Promise<void> {
  const { server, operation, exchange, caller } = call;
  const { pipeline } = operation;
  let answer: Answer;
  call.request = handlerContext.request;
  try {
    const guards = server.gate.guardsOf(pipeline, caller);
    if (guards.length > 0) {
      // It may be asynchronous, and a guard that reads `request.mcp.permissions` cannot wait.
      if (caller.user && server.options.permissionsOf)
        call.permissions = await permissionsOf(server.options, caller, handlerContext.request);
      if (!(await passesGuards(guards, handlerContext, pipeline.handler))) throw forbidden();
      // The endpoint's own checks and its log read the endpoint's request.
      if (pipeline.route && handlerContext.request.user)
        exchange.request.user = handlerContext.request.user as unknown;
    }
    if (server.gate.checksAfterGuards) await server.gate.afterGuards(exchange, caller);
    await requirePermissions(call);
    call.assertWanted(handlerContext.recording);
    call.stage = 'admitted';

    if (call.heldRefusal) throw call.heldRefusal;
    // Before the interceptors: a cache must not answer a call from which an unknown filter was removed.
    if (call.problems.length > 0 && !operation.instead) throw await invalidArguments(call, handlerContext);
    if (call.modern && call.params.requestState !== undefined) call.questions = await Questions.resume(call);
    answer = (operation.keyed && (await claimKey(call))) || (await resultOf(call, handlerContext, context));
  } catch (error) {
    answer = await answerToError(call, error, handlerContext).catch((fault: unknown) =>
      unexpected(call, fault),
    );
  }
  call.isOver = true;
  if (call.lease) await endLease(call, call.lease, answer);
  call.lease = undefined;
  try {
    handlerContext.recording?.close(statusOf(answer, handlerContext.recording.raw.statusCode));
  } catch (error) {
    // The app's middleware may have wrapped the response's `end`.
    unexpected(call, error);
  }
  call.answer(answer);
}
