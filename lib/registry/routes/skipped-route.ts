import type { ServerRuntime } from '../../call/operation.js';
import type { McpToolOptions } from '../../decorators/mcp-tool.decorator.js';
import { addressOf } from '../../invokers/route/route.js';
import type { McpSkippedRoute, McpToolInfo } from '../../mcp.options.js';
import type { Handler, NestApp } from '../../nest/nest-app.js';
import { swaggerDescription } from '../../parameters/swagger.js';
import type { Declared } from '../check-declaration.js';
import { toolsetOf } from '../names.js';
import { generatedDescription, routeAnnotations } from './route-description.js';

export interface SkippedRoute extends McpSkippedRoute {
  /** The part of `reason` that says what to change. */
  fix: string;
}

export function skippedRoute(app: NestApp, handler: Handler, error: unknown): SkippedRoute {
  const { verb, pattern } = addressOf(app, handler);
  const message = error instanceof Error ? error.message : String(error);
  const reason = message.replace(/^[a-z]/, (letter) => letter.toUpperCase());
  // Each of the boot's messages names the fault in its first sentence, and the fix after it.
  const fix = /\. ([A-Z].*)/s.exec(reason)?.[1] ?? 'Keep the route out with @McpExclude().';
  return { method: verb, path: pattern, handler: handler.label, reason, fix };
}

/** What `filter` receives for a route that failed to compile. */
export function infoWithoutSchemas(
  { app, key }: ServerRuntime,
  declared: Declared<McpToolOptions>,
): McpToolInfo {
  const { name, handler, options } = declared;
  const address = addressOf(app, handler);
  return {
    name,
    description: options.description ?? swaggerDescription(handler) ?? generatedDescription(handler, address),
    inputSchema: { type: 'object', properties: {} },
    annotations: { ...routeAnnotations(handler, address), ...options.annotations },
    toolset: toolsetOf(declared),
    enabled: options.enabled ?? true,
    permissions: [],
    guards: [],
    handler: handler.label,
    server: key,
  };
}
