import { Inject, Injectable } from '@nestjs/common';
import type { McpToolInfo } from './mcp.options.js';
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
    if (this.mount.servers.size === 0)
      throw new Error('The tools are not known yet. Call listTools() after app.init().');
    const tools = [...this.mount.servers.values()].flatMap(({ registry }) => [...registry.tools.values()]);
    return tools.map(({ info }) => JSON.parse(JSON.stringify(info)) as McpToolInfo);
  }
}
