export type { McpOAuth } from './mcp-oauth.js';
export type { McpCallerTool, McpToolDefinition, McpToolHandler } from './mcp-tool-definition.js';
export { McpArg, type McpArgOptions } from './decorators/mcp-arg.decorator.js';
export { McpCtx } from './decorators/mcp-ctx.decorator.js';
export { McpExclude } from './decorators/mcp-exclude.decorator.js';
export { McpPermissions } from './decorators/mcp-permissions.decorator.js';
export { McpPrompt, type McpPromptOptions } from './decorators/mcp-prompt.decorator.js';
export {
  McpResource,
  type McpResourceOptions,
  type McpViewOptions,
} from './decorators/mcp-resource.decorator.js';
export { type McpMethodOptions, McpTool, type McpToolOptions } from './decorators/mcp-tool.decorator.js';
export { McpTools } from './decorators/mcp-tools.decorator.js';
export { McpContext, type McpElicitation, type McpQuestionOptions } from './mcp-context.js';
export type { McpRequest } from './mcp-request.js';
export { McpResult } from './mcp-result.js';
export { McpToolError } from './mcp-tool.error.js';
export { McpModule } from './mcp.module.js';
export type {
  McpAuthenticate,
  McpAuthOptions,
  McpCallEvent,
  McpModuleAsyncOptions,
  McpModuleOptions,
  McpOptions,
  McpOptionsFactory,
  McpRouteInfo,
  McpServerOptions,
  McpSkippedRoute,
  McpToolInfo,
  McpToolSearchOptions,
} from './mcp.options.js';
export { McpService } from './mcp.service.js';
export type { McpStore } from './store/mcp-store.js';
export { memoryStore, type MemoryStoreOptions } from './store/memory-store.js';
export type { McpTaskRunner } from './mcp-task-runner.js';
