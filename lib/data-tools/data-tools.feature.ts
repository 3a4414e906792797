import type { Feature } from '../server/mcp-server.js';
import { addedToolsOf } from './added-tools.js';

/** `McpService.addTool` and `toolsOf`. The other features wrap it, and so treat its tools as declared ones. */
export const dataTools: Feature = async (server) => {
  const { app, options } = server.runtime;
  await addedToolsOf(app).attach(server);
  if (options.toolsOf) (await import('./caller-tools.js')).serveCallerTools(server);
};
