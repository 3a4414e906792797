import { attempt } from '../../utils/values.js';

// What major clients, and the model APIs behind them, refuse. One refused tool usually fails each request of a chat.

/** Anthropic's API takes `^[a-zA-Z0-9_.-]{1,64}$` for the names of a tool's own arguments. Nested names are free. */
export const MAX_ARGUMENT_NAME = 64;
export const isPortableArgumentName = (name: string): boolean =>
  name.length <= MAX_ARGUMENT_NAME && /^[\w.-]+$/.test(name);

/** OpenAI's and Anthropic's APIs. */
export const isPortableToolName = (name: string): boolean => /^[\w-]{1,64}$/.test(name);

/** Cursor allows 60 characters for server and tool together, and Gemini CLI cuts `mcp_{server}_{tool}` at 63. */
export const MAX_GENERATED_TOOL_NAME = 48;

/** VS Code sends at most 128 tools, its own and other servers' among them. */
export const MAX_LISTED_TOOLS = 100;

/** Gemini CLI cuts a result at 40,000 characters, and Claude Code moves one of over 50,000 to a file. */
export const MAX_RESULT_CHARS = 40_000;

/** Ajv compiles a pattern with the `u` flag. OpenAI's API has no lookaround, backreference or Unicode property. */
export function isPortablePattern(pattern: string): boolean {
  const syntax = pattern.replace(/\\[^pPku1-9]/gs, '_');
  if (/\(\?<|\(\?[=!]|\\[pPk1-9]|\\u\{/.test(syntax)) return false;
  return attempt(() => new RegExp(pattern, 'u')) !== undefined;
}

/** Gemini takes one type, or one scalar type with null. A list or an object loses its contents in a list of types. */
export function isPortableType(type: string | string[] | undefined): boolean {
  if (!Array.isArray(type)) return true;
  const [only, ...others] = type.filter((name) => name !== 'null');
  return others.length === 0 && only !== 'array' && only !== 'object';
}

/** OpenAI's and Anthropic's APIs refuse these at the root of a tool's arguments. Its description has their rules. */
export const NOT_AT_ROOT = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'enum'];
