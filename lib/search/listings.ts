import { CALL_READ_TOOL, CALL_WRITE_TOOL, SEARCH_TOOLS } from '../registry/names.js';
import type { Tool } from '../registry/tool.js';
import { FIELDS_SCHEMA } from '../server/built-in-tools.js';

export const [DEFAULT_LIMIT, MAX_LIMIT] = [5, 25];

/** Claude Code cuts a description at about 2,000 characters. In bytes, which bound the tokens of any script. */
const MAX_OUTLINE_BYTES = 1200;

/** The toolsets with the number of tools in each, the largest first. */
function outline(tools: Tool[]): string {
  const counts = new Map<string, number>();
  for (const { info } of tools) counts.set(info.toolset, (counts.get(info.toolset) ?? 0) + 1);
  let bytes = 0;
  const shown = [...counts]
    .sort(([, one], [, other]) => other - one)
    .map(([toolset, count]) => `${toolset} (${count})`)
    .filter((entry) => (bytes += Buffer.byteLength(entry) + 2) <= MAX_OUTLINE_BYTES);
  const rest = counts.size > shown.length ? [`and ${counts.size - shown.length} more`] : [];
  return [...shown, ...rest].join(', ') || 'none';
}

export const searchListing = (tools: Tool[]): string =>
  JSON.stringify({
    name: SEARCH_TOOLS,
    description: `Finds tools among this server's ${tools.length}, and gives each one's name and input schema. Toolsets: ${outline(tools)}.`,
    inputSchema: {
      type: 'object',
      properties: {
        query: {
          type: 'string',
          description: 'An action and its subject, such as "list invoices", or a name',
        },
        limit: { type: 'integer', minimum: 1, maximum: MAX_LIMIT, default: DEFAULT_LIMIT },
      },
      required: ['query'],
    },
    annotations: { readOnlyHint: true },
  });

const callListing = (name: string, description: string, readOnlyHint: boolean): string =>
  JSON.stringify({
    name,
    description,
    inputSchema: {
      type: 'object',
      properties: {
        name: { type: 'string' },
        arguments: {
          type: 'object',
          properties: {},
          additionalProperties: true,
          description: 'As its inputSchema says',
        },
        fields: FIELDS_SCHEMA,
      },
      required: ['name'],
    },
    annotations: readOnlyHint ? { readOnlyHint } : { readOnlyHint, destructiveHint: true },
  });

export const CALL_READ_LISTING = callListing(
  CALL_READ_TOOL,
  `Runs a tool that ${SEARCH_TOOLS} found, if it has readOnlyHint: true.`,
  true,
);
export const CALL_WRITE_LISTING = callListing(
  CALL_WRITE_TOOL,
  `Runs any other tool that ${SEARCH_TOOLS} found.`,
  false,
);
