import type { ExecutionContext } from '@nestjs/common';
import type { Recording } from '../http/recording.js';
import type { McpRequest } from '../mcp-request.js';
import type { Target } from '../nest/nest-app.js';
import { httpContext } from '../nest/nest-internals.js';
import type { RequestScope } from '../nest/request-scope.js';

export interface HandlerResponse {
  /** Of the platform's own kind. */
  response: object;
  /** Absent where `response` is the endpoint's real one. */
  recording?: Recording;
}

const next = (): void => undefined;

/** The request and response that a method's enhancers work on. The response is made only if one of them needs it. */
export class HandlerContext {
  constructor(
    readonly request: McpRequest,
    readonly scope: RequestScope,
    private made: HandlerResponse | (() => HandlerResponse),
  ) {}

  get response(): object {
    if (typeof this.made === 'function') this.made = this.made();
    return this.made.response;
  }

  get recording(): Recording | undefined {
    return typeof this.made === 'function' ? undefined : this.made.recording;
  }

  /** Always of type `http`: Passport throws on any other, and role guards would take the arguments for the request. */
  contextFor(target: Target & { isRoute?: boolean }): ExecutionContext {
    return httpContext(
      [this.request, this.response, next],
      target.type,
      target.method,
      target.isRoute === false,
    );
  }
}
