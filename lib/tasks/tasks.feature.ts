import type { Feature } from '../server/mcp-server.js';

/** `@McpTool({ task })`. The rest of this folder is loaded only for a server that has such a tool. */
export const tasks: Feature = async (server) => {
  const tools = [...server.registry.tools.values()].filter((tool) => tool.task);
  if (tools.length > 0) (await import('./serve-tasks.js')).serveTasks(server, tools);
};
