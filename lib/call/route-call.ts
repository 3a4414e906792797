import type { ExecutionContext } from '@nestjs/common';
import type { Recording } from '../http/recording.js';
import type { McpRequest } from '../mcp-request.js';
import { RequestScope } from '../nest/request-scope.js';
import { sendInward } from '../pipeline/inner-request.js';
import { restoreShapes } from '../pipeline/route-query.js';
import { Scene } from '../pipeline/scene.js';
import { describeProblems } from '../schema/problems.js';
import type { JsonObject, Problem } from '../schema/types.js';
import type { CallContext } from './call-context.js';
import type { Call } from './call.js';
import { execute, requirePermissions } from './execute.js';
import { answerToError, answerToRecording } from './failures.js';

/**
 * For arguments that make no request of this route, so that none of its guards can run. The caller must pass what
 * `tools/list` asks, and is then told no more than the list shows.
 */
async function refuseUnroutable(call: Call, problems: Problem[]): Promise<void> {
  try {
    await call.server.gate.admit(call.exchange, call.caller);
    await requirePermissions(call);
    const message = describeProblems([...problems, ...call.problems]);
    call.answer(call.failed({ code: 'INVALID_ARGUMENTS', message, status: 400 }));
  } catch (error) {
    call.answer(await answerToError(call, error));
  }
}

/** The endpoint's user, and whatever else its authentication left on the request for later guards to read. */
function carryOver({ caller, exchange }: Call, inner: McpRequest): void {
  const [from, to] = [exchange.request, inner] as unknown as [JsonObject, JsonObject];
  if (caller.fieldsBefore !== undefined) {
    for (const name of Object.keys(from).slice(caller.fieldsBefore))
      if (name !== 'user') to[name] ??= from[name];
  }
  if (caller.user) inner.user = caller.user;
}

/** Takes the call through the app's router to its route's first guard, and runs it from there. */
export function callRoute(call: Call, context: CallContext): void {
  const { server, exchange, args } = call;
  const { handler, durable } = call.operation.pipeline;
  const route = call.operation.pipeline.route!;
  const problems: Problem[] = [];
  const target = route.buildRequest(args, problems);
  if (problems.length > 0) return void refuseUnroutable(call, problems);

  const arrive = (arrival: ExecutionContext, recording: Recording): void => {
    const [request, response] = arrival.getArgs<[McpRequest & { mcp?: unknown }, object]>();
    const params = request.params as JsonObject;
    const isSplitAsSent = route.path.crowded.every(
      (name) => args[name] === undefined || params[name] === String(args[name] as string),
    );
    // Controllers that inherit a route share its function, so the class counts too.
    if (
      arrival.getHandler() !== handler.method ||
      arrival.getClass().prototype !== handler.type.prototype ||
      !isSplitAsSent
    ) {
      recording.close(400);
      const path = route.path.parameters.map(({ name }) => name).join(', ');
      return void refuseUnroutable(call, [
        { path, message: "must not lead to the URL of another of the app's routes" },
      ]);
    }
    carryOver(call, request);
    request.mcp = context;
    if (target.shaped) restoreShapes(request, target.shaped);
    recording.raw.statusCode = route.status;
    void execute(
      call,
      new Scene(request, new RequestScope(server.app, request, durable), { response, recording }),
      context,
    );
  };
  sendInward(server.httpServer!, exchange, target, {
    route,
    mcp: context,
    arrive,
    answered: (recording) => answeredEarly(call, recording),
  });
}

/** A guard or middleware that writes its own refusal may never return. */
export function answeredEarly(call: Call, recording: Recording): void {
  if (!call.hasStarted && !call.isOver) call.answer(answerToRecording(call, recording));
}
