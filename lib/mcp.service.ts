import { Inject, Injectable } from '@nestjs/common';
import type { McpSkippedRoute, McpToolInfo } from './mcp.options.js';
import type { Registry } from './registry/registry.js';
import { Mount } from './server/mount.js';

/**
 * Tells what the module serves. Injectable anywhere in the app.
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

  private registries(asker: string): Registry[] {
    if (this.mount.servers.size === 0)
      throw new Error(`The tools are not known yet. Call ${asker}() after app.init().`);
    return [...this.mount.servers.values()].map(({ registry }) => registry);
  }
}
