import type { McpToolOptions } from '../decorators/mcp-tool.decorator.js';
import { swaggerTags } from '../parameters/swagger.js';
import { isPortableToolName } from '../schema/portable/client-limits.js';
import { classStem } from '../utils/name-words.js';
import type { Declared } from './check-declaration.js';

/** The library's own tools. */
export const READ_MORE = 'read_more';
export const SEARCH_TOOLS = 'search_tools';
export const CALL_READ_TOOL = 'call_read_tool';
export const CALL_WRITE_TOOL = 'call_write_tool';
export const BUILT_IN_TOOLS = [READ_MORE, SEARCH_TOOLS, CALL_READ_TOOL, CALL_WRITE_TOOL];

/** Throws on a name that the protocol forbids, and gives a warning for one that major clients refuse. */
export function checkToolName(name: string): string[] {
  if (typeof name !== 'string' || !/^[\w.-]{1,128}$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} is no tool name. Give it a \`name\` of 1 to 128 letters, digits, "_" and "-".`,
    );
  }
  if (isPortableToolName(name)) return [];
  return [`some clients refuse the name "${name}". They take up to 64 letters, digits, "_" and "-".`];
}

/** The group that a client may choose with `?toolsets=`. */
export const toolsetOf = ({ handler, options }: Declared<McpToolOptions>): string =>
  options.toolset ?? swaggerTags(handler)[0] ?? classStem(handler.type);
