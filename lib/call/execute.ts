import { permissionsOf } from '../auth/caller.js';
import { isPermitted, lacksPermission } from '../auth/refusals.js';
import { furtherProblems } from '../pipeline/binding.js';
import { forbidden, passesGuards } from '../pipeline/guards.js';
import type { Scene } from '../pipeline/scene.js';
import { type Answer, Refusal } from '../protocol/answer.js';
import { isThenable } from '../values.js';
import { CallContext } from './call-context.js';
import type { Call } from './call.js';
import {
  answerToError,
  answerToRecording,
  answerToStatus,
  InvalidArguments,
  unexpected,
} from './failures.js';
import { CallIsOver, invoke, isContent, scopedHost } from './invoke.js';
import { claimKey, endLease } from './keyed.js';
import { Questions } from './questions.js';
import { throughResponseHooks } from './response-hooks.js';

/** Throws unless the request's present user holds what the operation needs. */
export async function requirePermissions(call: Call): Promise<void> {
  const { server, caller, exchange, operation } = call;
  call.permissions = await permissionsOf(server.options, caller, call.request);
  if (isPermitted(caller, call.permissions, operation.permissions)) return;
  throw new Refusal(
    lacksPermission(exchange, server.gate.oauth, caller, call.permissions, operation.permissions),
  );
}

async function resultOf(call: Call, scene: Scene, context: CallContext): Promise<Answer> {
  const { operation, exchange } = call;
  let value = await (operation.instead
    ? operation.instead(() => scopedHost(call, scene), context)
    : invoke(call, scene));
  const { recording } = scene;
  if (recording) {
    const isHooked =
      operation.pipeline.route && exchange.platform.rewritesResults(scene.request, scene.response);
    if (recording.ended) value = recording.body;
    else if (isHooked && !isContent(value) && !operation.instead)
      value = await throughResponseHooks(call, scene.response, recording, value);
    if (recording.raw.statusCode >= 400) return answerToStatus(call, scene, recording.raw.statusCode, value);
  }
  try {
    const presented = operation.present(value, call);
    const outcome = isThenable(presented) ? await presented : (presented as Awaited<typeof presented>);
    return 'outcome' in outcome ? outcome : call.failed(outcome);
  } catch (error) {
    return unexpected(call, error);
  }
}

/** The status that the method's own response ends with, for the app's access log. */
function statusOf(answer: Answer, recorded: number): number {
  if (answer.outcome === 'OK') return recorded;
  return (
    answer.appStatus ??
    (answer.status >= 400 ? answer.status : answer.outcome === 'PERMISSION_DENIED' ? 403 : 400)
  );
}

/** Guards, permissions, arguments, the idempotency key, then the method. It answers the call and never rejects. */
export async function execute(call: Call, scene: Scene, context: CallContext): Promise<void> {
  const { server, operation, exchange, caller } = call;
  const { pipeline } = operation;
  let answer: Answer | undefined;
  call.request = scene.request;
  try {
    const guards = server.gate.withoutReplaced(pipeline.guards, caller);
    if (guards.length > 0) {
      if (caller.user) call.permissions = await permissionsOf(server.options, caller, scene.request);
      if (!(await passesGuards(guards, scene, pipeline.handler))) throw forbidden();
      if (pipeline.route && scene.request.user) exchange.request.user = scene.request.user as unknown;
    }
    if (server.gate.checksAfterGuards) await server.gate.afterGuards(exchange, caller);
    await requirePermissions(call);
    if (call.isOver || scene.recording?.ended) throw new CallIsOver();
    call.stage = 'admitted';

    if (call.heldRefusal) throw call.heldRefusal;
    // Before the interceptors: a cache must not answer a call from which an unknown filter was removed.
    if (call.problems.length > 0 && !operation.instead) {
      const further = await furtherProblems(pipeline.binding, scene, call.args);
      const isNew = ({ path }: { path: string }): boolean =>
        !call.problems.some((known) => known.path === path);
      throw new InvalidArguments([...call.problems, ...further.slice(0, 100).filter(isNew)]);
    }
    if (call.modern && call.params.requestState !== undefined)
      CallContext.resume(context, await Questions.resume(call));
    answer = (operation.keyed && (await claimKey(call))) || (await resultOf(call, scene, context));
  } catch (error) {
    answer = await answerToThrow(call, scene, context, error).catch((fault: unknown) =>
      unexpected(call, fault),
    );
  }
  call.isOver = true;
  if (call.lease) await endLease(call, answer, CallContext.questionsOf(context)?.hasStopped ?? false);
  scene.recording?.close(statusOf(answer, scene.recording.raw.statusCode));
  call.answer(answer);
}

async function answerToThrow(
  call: Call,
  scene: Scene,
  context: CallContext,
  error: unknown,
): Promise<Answer> {
  const questions = CallContext.questionsOf(context);
  if (questions?.hasStopped) return questions.answer();
  if (!call.hasStarted && scene.recording?.ended) return answerToRecording(call, scene.recording);
  const wasInterrupted =
    error instanceof CallIsOver ||
    (call.isOver && /^(Abort|Timeout)Error$/.test((error as Error | undefined)?.name ?? ''));
  if (wasInterrupted)
    return call.failed({ code: 'INTERNAL_ERROR', message: 'The call was interrupted.', status: 499 });
  return answerToError(call, error, scene);
}
