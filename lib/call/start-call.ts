import { serviceContext } from '../enhancers/service-context.js';
import { CallContext } from './call-context.js';
import type { Call } from './call.js';
import { execute } from './execute.js';
import { answerToError } from './failures.js';
import { answeredEarly, callRoute } from '../invokers/route/route-call.js';

/** Authenticates a call and sets its scene. It answers the call and never rejects. */
export async function startCall(call: Call): Promise<void> {
  const { server, exchange, args } = call;
  const { pipeline } = call.operation;
  try {
    if (server.gate.authenticates) call.caller = await server.gate.authenticate(exchange);
    if (call.isOver) return;
    const mcp = new CallContext(call);
    if (pipeline.route) return callRoute(call, mcp);
    await execute(
      call,
      serviceContext(server.app, exchange, {
        args,
        durable: server.gate.isDurable(pipeline, call.caller),
        mcp,
        onEnd: (recording) => answeredEarly(call, recording),
      }),
      mcp,
    );
  } catch (error) {
    call.answer(await answerToError(call, error));
  }
}
