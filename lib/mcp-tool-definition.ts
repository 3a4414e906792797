import type { CanActivate, Type } from '@nestjs/common';
import type { McpToolOptions } from './decorators/mcp-tool.decorator.js';
import type { McpContext } from './mcp-context.js';
import type { Unchecked } from './mcp-request.js';

/**
 * A tool that no decorator declares. It has the options of `@McpTool`, and what other decorators would add.
 *
 * @example
 * const definition: McpToolDefinition = { name: 'count_cars', description: 'Count the cars.', permissions: ['car:read'] };
 */
export interface McpToolDefinition extends Omit<McpToolOptions, 'task'> {
  name: string;
  description: string;
  /** As `@McpPermissions()`. */
  permissions?: string[];
  /** As `@UseGuards()`. They run after the global guards. */
  guards?: (Type<CanActivate> | CanActivate)[];
  /** A key of `servers`. Default: each server that has no `include`, or for `toolsOf` the one that asks. */
  server?: string;
}

/**
 * Runs a tool from data, with its validated arguments. It returns or throws as a tool's method does.
 *
 * @example
 * const handler: McpToolHandler = (args, context) => reports.run(args, context.user);
 */
export type McpToolHandler = (args: Unchecked, context: McpContext) => unknown;

/**
 * One of the tools that `toolsOf` gives.
 *
 * @example
 * const tool: McpCallerTool = { name: 'my_report', description: 'Run my report.', handler: () => reports.run(7) };
 */
export interface McpCallerTool extends McpToolDefinition {
  handler: McpToolHandler;
}
