import type { ExecutionContext } from '@nestjs/common';
import type { Recording } from '../../http/recording.js';
import type { McpRequest } from '../../mcp-request.js';
import { RequestScope } from '../../nest/request-scope.js';
import { sendInward } from './inner-request.js';
import type { RouteRequest } from './route.js';
import { restoreShapes } from './route-query.js';
import { HandlerContext } from '../../enhancers/handler-context.js';
import { describeProblems } from '../../schema/model/problems.js';
import type { JsonObject, Problem } from '../../schema/model/types.js';
import type { CallContext } from '../../call/call-context.js';
import type { Call } from '../../call/call.js';
import { execute, requirePermissions } from '../../call/execute.js';
import { answerToError, answerToRecording, unexpected } from '../../call/failures.js';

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
    Object.keys(from).forEach((name, at) => {
      // Fastify's `decorateRequest(name, null)` puts a field on every request before anything fills it.
      if (name !== 'user' && (at >= caller.fieldsBefore! || to[name] === null)) to[name] ??= from[name];
    });
  }
  if (caller.user) inner.user = caller.user;
}

/** Controllers that inherit a route share its function, so the class counts too. */
function isOwnRoute({ operation }: Call, arrival: ExecutionContext): boolean {
  const { handler, host } = operation.pipeline;
  const method = arrival.getHandler();
  if (arrival.getClass().prototype !== handler.type.prototype) return false;
  // Nest takes the method from the instance, where it may have been bound or wrapped since the boot.
  return (
    method === handler.method || method === Reflect.get(host.instance ?? handler.type.prototype, handler.key)
  );
}

/** Express skips the body once the caller has left. The method must not run as if it had been given no arguments. */
function refuseUnreadBody(call: Call, recording: Recording): void {
  recording.close(500);
  if (call.exchange.clientLeft)
    return call.interrupt({
      code: 'CANCELLED',
      message: 'The client left. The call did not run.',
      status: 499,
    });
  call.answer(unexpected(call, new Error("No body parser read the route's JSON body. Give the app one.")));
}

function arrive(
  call: Call,
  context: CallContext,
  target: RouteRequest,
  arrival: ExecutionContext,
  recording: Recording,
): void {
  const { route, binding } = call.operation.pipeline;
  const [request, response] = arrival.getArgs<[McpRequest & { mcp?: unknown }, object]>();
  const isOwn = isOwnRoute(call, arrival);
  if (!isOwn || !route!.path.wasReadAsSent(request.params as JsonObject, call.args)) {
    recording.close(400);
    const path = route!.path.parameters.map(({ name }) => name).join(', ');
    const message = isOwn
      ? 'must make a path that can be read in only one way'
      : "must not lead to the URL of another of the app's routes";
    return void refuseUnroutable(call, [{ path, message }]);
  }
  if (target.body && request.body === undefined) {
    // With `input` alone, the method may mean to read the stream itself.
    if (call.exchange.clientLeft || binding.inputs.some(({ source }) => source === 'body'))
      return refuseUnreadBody(call, recording);
  }
  carryOver(call, request);
  request.mcp = context;
  if (target.shaped) restoreShapes(request, target.shaped);
  recording.raw.statusCode = route!.status;
  const durable = call.server.gate.isDurable(call.operation.pipeline, call.caller);
  const scope = new RequestScope(call.server.app, request, durable);
  void execute(call, new HandlerContext(request, scope, { response, recording }), context);
}

/** Takes the call through the app's router to its route's first guard, and runs it from there. */
export function callRoute(call: Call, context: CallContext): void {
  const { server, exchange, args } = call;
  const { gate, app } = server;
  const route = call.operation.pipeline.route!;
  const problems: Problem[] = [];
  const target = route.buildRequest(args, problems);
  if (problems.length > 0) return void refuseUnroutable(call, problems);

  const mayHaveFilledHolders = gate.hasFunction || gate.hasScopedGuard;
  sendInward(server.httpServer!, exchange, target, {
    route,
    mcp: context,
    prepare: mayHaveFilledHolders
      ? (request) => RequestScope.continueIn(app, request, exchange.request)
      : undefined,
    arrive: (arrival, recording) => arrive(call, context, target, arrival, recording),
    answered: (recording) => answeredEarly(call, recording),
  });
}

/** A guard or middleware that writes its own refusal may never return. */
export function answeredEarly(call: Call, recording: Recording): void {
  if (!call.hasStarted && !call.isOver) call.answer(answerToRecording(call, recording));
}
