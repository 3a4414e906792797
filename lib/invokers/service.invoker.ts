import type { Gate } from '../auth/gate.js';
import type { Call } from '../call/call.js';
import { answerEarly } from '../call/failures.js';
import type { Invoker } from '../call/operation.js';
import { type HandlerContext, serviceContext } from '../enhancers/handler-context.js';
import type { Platform } from '../http/platform.js';
import type { Recording } from '../http/recording.js';
import type { McpRequest } from '../mcp-request.js';
import { invoke } from './invoke.js';
import { secondRequestTo, withOwnRequest } from './own-request.js';

function contextOf(call: Call, request: McpRequest, response: object, own?: Recording): HandlerContext {
  const { server, channel, args, context: mcp, operation } = call;
  const onEnd = (recording: Recording): void => answerEarly(call, recording);
  const options = { args, mcp, onEnd, durable: operation.pipeline.durable };
  return serviceContext(server.app, { platform: channel.platform, request, response }, options, own);
}

/** Runs a method that has no route, in a request to the endpoint's URL. */
export function serviceInvoker(gate: Gate, platform: Platform | undefined): Invoker {
  return {
    // Middleware that logs in, or acts on the user, has to see the credential of `actAs` or the endpoint's user.
    hasOwnRequest: () => gate.replacedGuards.bypassesAppLogin && platform!.hasMiddleware(),

    withRequest(call, run) {
      const { request, response, isDetached } = call.channel;
      if (!isDetached) return run(contextOf(call, request, response));
      return withOwnRequest(call, secondRequestTo(call.channel), (context, recording) => {
        const [ownRequest, ownResponse] = context.getArgs<[McpRequest, object]>();
        if (call.caller.user) ownRequest.user ??= call.caller.user;
        return run(contextOf(call, ownRequest, ownResponse, recording));
      });
    },

    async invoke(call, handlerContext) {
      const value = await invoke(call, handlerContext);
      return handlerContext.recording?.ended ? handlerContext.recording.body : value;
    },
  };
}
