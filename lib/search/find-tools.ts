import type { Viewer } from '../call/list-guards.js';
import type { McpToolInfo } from '../mcp.options.js';
import type { Tool } from '../registry/tool.js';
import type { McpServer } from '../server/mcp-server.js';
import type { ToolIndex } from './tool-index.js';

/** The best matches among the tools that the viewer may list. */
export type FindTools = (viewer: Viewer, query: string, limit: number) => Promise<Tool[]>;

/** On the first search, so that a server which gets none loads no stemmer and builds no table of synonyms. */
const loadRanking = async () => ({ ...(await import('./rank.js')), ...(await import('./tool-index.js')) });
let ranking: ReturnType<typeof loadRanking> | undefined;

function take<T>(values: Iterator<T>, count: number): T[] {
  const taken = [];
  for (let next; taken.length < count && !(next = values.next()).done;) taken.push(next.value);
  return taken;
}

export function toolFinder({ runtime: { options, app }, registry }: McpServer): FindTools {
  const ownRanking = typeof options.toolSearch === 'object' ? options.toolSearch.rank : undefined;
  if (ownRanking) {
    return async (viewer, query, limit) => {
      const visible = await registry.toolsFor(viewer);
      const byName = new Map(visible.map((tool) => [tool.name, tool]));
      const names = await ownRanking(
        query,
        visible.map(({ info }) => info),
        app.moduleRef,
      );
      return [...new Set(names)].flatMap((name) => byName.get(name) ?? []).slice(0, limit);
    };
  }

  let index: ToolIndex<McpToolInfo> | undefined;
  registry.onChange(() => (index = undefined));
  return async (viewer, query, limit) => {
    const { rank, indexTools } = await (ranking ??= loadRanking());
    const own = (await registry.callerToolsOf?.(viewer)) ?? [];
    const ownByInfo = new Map(own.map((tool) => [tool.info, tool]));
    index ??= indexTools([...registry.tools.values()].map(({ info }) => info));
    const ranked = rank(query, own.length > 0 ? [index, indexTools([...ownByInfo.keys()])] : [index]);
    const found: Tool[] = [];
    // Guards run only for the best matches, in batches that grow where the viewer may list few.
    for (let size = limit; found.length < limit; size *= 4) {
      const batch = take(ranked, size);
      if (batch.length === 0) break;
      const tools = batch.flatMap((info) => ownByInfo.get(info) ?? registry.tools.get(info.name) ?? []);
      found.push(...(await registry.visibleTo(viewer, tools)));
    }
    return found.slice(0, limit);
  };
}
