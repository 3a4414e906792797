import type { Feature } from '../server/mcp-server.js';

/** `explorer`: a page at `{path}/explorer`. Its code is loaded only where it is on. */
export const explorer: Feature = async (server) => {
  if (!server.runtime.options.explorer || !server.runtime.platform) return;
  const { serveExplorer } = await import('./serve-explorer.js');
  await serveExplorer(server);
};
