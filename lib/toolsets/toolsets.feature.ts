import { isReadOnly } from '../call/operation.js';
import type { McpRequest } from '../mcp-request.js';
import { errorAnswer, ErrorCode, quote } from '../protocol/answer.js';
import type { Tool } from '../registry/tool.js';
import type { Feature } from '../server/mcp-server.js';
import { type UrlChoices, urlChoices } from '../server/url-choices.js';
import { cached } from '../utils/values.js';

/** A Swagger tag such as "Fleet Cars" may be written `fleet_cars` or `fleet-cars`. */
const keyOf = (toolset: string): string => toolset.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '') || toolset;

const keys = new WeakMap<Tool, string>();

function filterOf({ toolsets, readonly }: UrlChoices): ((tool: Tool) => boolean) | undefined {
  if (!toolsets && !readonly) return undefined;
  const chosen = toolsets && new Set(toolsets.map(keyOf));
  return (tool) =>
    (!readonly || isReadOnly(tool)) &&
    (!chosen || chosen.has(cached(keys, tool, ({ info }) => keyOf(info.toolset))));
}

/** `?toolsets=` and `?readonly=`. It wraps the other features, so that it sees the tool that a call ends in. */
export const toolsets: Feature = ({ runtime: { options }, registry, methods }) => {
  registry.toolFilterOf = (request: McpRequest) => {
    const choices = urlChoices(request, options);
    if (choices.refusal) throw choices.refusal;
    return filterOf(choices);
  };

  const inner = methods.get('tools/call')!;
  methods.set('tools/call', {
    ...inner,
    target(message, request) {
      const target = inner.target!(message, request);
      const choices = urlChoices(request, options);
      const isChosen = filterOf(choices);
      if (!isChosen && !choices.refusal) return target;
      const name = (target?.operation ?? target)?.name ?? String(message.params.name);
      if (choices.refusal) return { kind: 'tool', name, answer: choices.refusal.answer };
      if (!target?.operation || isChosen!(target.operation as Tool)) return target;
      const error = {
        code: ErrorCode.invalidParams,
        message: `The tool ${quote(name)} is left out by \`toolsets\` or \`readonly\` in this connection's URL.`,
      };
      return { kind: 'tool', name, answer: errorAnswer(200, error, 'UNKNOWN_TOOL') };
    },
  });
};
