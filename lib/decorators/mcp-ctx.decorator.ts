import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { McpContext } from '../mcp-context.js';

export const readContext = (_data: unknown, context: ExecutionContext): McpContext | undefined =>
  context.switchToHttp().getRequest<{ mcp?: McpContext }>().mcp;

const markContext = createParamDecorator(readContext);

/**
 * Takes the `McpContext`. On a route that is called over HTTP it is `undefined`.
 *
 * @example
 * whoAmI(@McpCtx() context: McpContext) { return context.user; }
 */
export function McpCtx(): ParameterDecorator {
  return markContext();
}
