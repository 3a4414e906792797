import type { McpRequest } from '../mcp-request.js';
import type { McpServerOptions } from '../mcp.options.js';
import { ErrorCode, quote, type Refusal, refuse } from '../protocol/answer.js';

/** What a client has chosen in the endpoint's URL. */
export interface UrlChoices {
  toolsets?: string[];
  readonly?: boolean;
  search?: boolean;
  /** Where one cannot be read. A misspelt `readonly=true` must not leave the writes open. */
  refusal?: Refusal;
}

const NONE: UrlChoices = {};
const FLAGS: Record<string, boolean> = { '': true, true: true, 1: true, false: false, 0: false };

function parse(query: string, forwarded: string[]): UrlChoices {
  const choices: UrlChoices = {};
  const refused = (message: string): UrlChoices => ({
    refusal: refuse(400, ErrorCode.invalidRequest, `In the URL, ${message}.`),
  });
  for (const [sent, value] of new URLSearchParams(query)) {
    const name = forwarded.includes(sent) ? '' : sent.toLowerCase().replace(/[_-]|\[]$/g, '');
    if (name === 'toolsets') {
      const names = value.split(',').filter((toolset) => toolset.trim());
      if (names.length === 0) return refused('toolsets must name at least one toolset');
      (choices.toolsets ??= []).push(...names);
    } else if (name === 'readonly' || name === 'search') {
      const word = value.trim().toLowerCase();
      if (!Object.hasOwn(FLAGS, word)) return refused(`${name} must be true or false, not ${quote(value)}`);
      if (choices[name] === !FLAGS[word]) return refused(`${name} is both true and false`);
      choices[name] = FLAGS[word];
    }
  }
  return choices;
}

/** Reads the URL itself, since the app's query parser may not have run yet. */
export function urlChoices({ url = '' }: McpRequest, { forwardQueryParams }: McpServerOptions): UrlChoices {
  const start = url.indexOf('?');
  return start < 0 ? NONE : parse(url.slice(start + 1), forwardQueryParams ?? []);
}
