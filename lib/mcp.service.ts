import { Inject, Injectable } from '@nestjs/common';
import { addedToolsOf } from './data-tools/added-tools.js';
import type { McpToolDefinition, McpToolHandler } from './mcp-tool-definition.js';
import type { McpSkippedRoute, McpToolInfo } from './mcp.options.js';
import type { Registry } from './registry/registry.js';
import { Mount } from './server/mount.js';
import { publishChange } from './subscriptions/subscriptions.feature.js';

/**
 * Tells what the module serves, adds tools, and notifies clients of changes. Injectable anywhere in the app.
 *
 * @example
 * const unguarded = app.get(McpService).listTools().filter((tool) => tool.guards.length === 0);
 */
@Injectable()
export class McpService {
  constructor(@Inject(Mount) private readonly mount: Mount) {}

  /** The endpoint's path, under the global prefix. */
  get path(): string {
    return this.mount.path;
  }

  /** The tools of every server, once the app has been initialized. */
  listTools(): McpToolInfo[] {
    const tools = this.registries('listTools').flatMap((registry) => [...registry.tools.values()]);
    return tools.map(({ info }) => JSON.parse(JSON.stringify(info)) as McpToolInfo);
  }

  /**
   * The routes that `routes` or `@McpTools()` would serve and that cannot be tools, each with the reason.
   *
   * @example
   * expect(app.get(McpService).skippedRoutes()).toEqual([]);
   */
  skippedRoutes(): McpSkippedRoute[] {
    const skipped = this.registries('skippedRoutes').flatMap((registry) => registry.skipped);
    const once = new Map(skipped.map((route) => [`${route.handler} ${route.path}`, route]));
    return [...once.values()].map(({ method, path, handler, reason }) => ({ method, path, handler, reason }));
  }

  /**
   * Serves a tool in this process, and gives the function that removes it. Rejects on a mistake in the definition.
   *
   * @example
   * const remove = await mcp.addTool({ name: 'count_cars', description: 'Count the cars.' }, () => cars.count());
   */
  addTool(definition: McpToolDefinition, handler: McpToolHandler): Promise<() => Promise<void>> {
    return addedToolsOf(this.mount.app).add(definition, handler, this.mount.optionsByServer);
  }

  /**
   * Has listening clients, on every replica, list the tools again. Call it when `toolsOf` would give something else.
   *
   * @example
   * await mcp.notifyToolsChanged();
   */
  notifyToolsChanged(): Promise<void> {
    return publishChange(this.mount.servers.values(), 'tools');
  }

  /**
   * As `notifyToolsChanged`, for when callers have gained or lost access to prompts.
   *
   * @example
   * await mcp.notifyPromptsChanged();
   */
  notifyPromptsChanged(): Promise<void> {
    return publishChange(this.mount.servers.values(), 'prompts');
  }

  /**
   * As `notifyToolsChanged`, for when callers have gained or lost access to resources.
   *
   * @example
   * await mcp.notifyResourcesChanged();
   */
  notifyResourcesChanged(): Promise<void> {
    return publishChange(this.mount.servers.values(), 'resources');
  }

  /**
   * Tells the clients that listen to this URI, and may still read it, that the resource has changed.
   *
   * @example
   * await mcp.notifyResourceUpdated(`cars://${car.id}`);
   */
  notifyResourceUpdated(uri: string): Promise<void> {
    if (typeof uri !== 'string')
      throw new TypeError("notifyResourceUpdated takes a URI as text, such as 'cars://7'.");
    return publishChange(this.mount.servers.values(), `uri:${uri}`);
  }

  private registries(asker: string): Registry[] {
    if (this.mount.servers.size === 0)
      throw new Error(`The tools are not known yet. Call ${asker}() after app.init().`);
    return [...this.mount.servers.values()].map(({ registry }) => registry);
  }
}
