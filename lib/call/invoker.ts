import type { HandlerContext } from '../enhancers/handler-context.js';
import type { Answer } from '../protocol/answer.js';
import type { Call } from './call.js';

/** How one kind of operation gets its request and runs its method. */
export interface Invoker {
  /** Whether the method runs in a request of its own, so that the endpoint's must end first. */
  hasOwnRequest(): boolean;
  /** Calls `run` with the method's request, in the async context of its middleware. */
  withRequest(call: Call, run: (handlerContext: HandlerContext) => Promise<Answer>): Promise<Answer>;
  /** Runs the interceptors, the pipes and the method, and gives what an HTTP client would get. */
  invoke(call: Call, handlerContext: HandlerContext): Promise<unknown>;
}
