import type { Exchange } from '../http/exchange.js';
import { Recording } from '../http/recording.js';
import type { NestApp } from '../nest/nest-app.js';
import { RequestScope } from '../nest/request-scope.js';
import type { JsonObject } from '../schema/model/types.js';
import { requestView } from './request-view.js';
import { HandlerContext } from './handler-context.js';

export interface ServiceContextOptions {
  args: JsonObject;
  durable: boolean;
  mcp?: unknown;
  /** Called where the app ends the response by itself. */
  onEnd?: (recording: Recording) => void;
}

/** The scene of a method that has no route of its own. */
export function serviceContext(
  app: NestApp,
  exchange: Exchange,
  options: ServiceContextOptions,
): HandlerContext {
  const { platform, request: real } = exchange;
  const request = requestView(real, options.args, options.mcp, () => handlerContext.response);
  const handlerContext: HandlerContext = new HandlerContext(
    request,
    new RequestScope(app, request, options.durable, real),
    () => {
      const recording = new Recording(platform.rawRequest(real), platform.prototypes().response);
      recording.onEnd = () => options.onEnd?.(recording);
      return { recording, response: platform.wrapResponse(recording.raw, request, exchange.response) };
    },
  );
  return handlerContext;
}
