import type { Declaration } from '../decorators/declarations.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
import type { McpMethodOptions, McpToolOptions } from '../decorators/mcp-tool.decorator.js';
import type { Handler } from '../nest/nest-app.js';
import {
  checkOptions,
  DURATION,
  FLAG,
  isFunctionOrRecord,
  isName,
  listOf,
  NAMES,
  OBJECT,
  POSITIVE,
  type Rule,
  TEXT,
} from '../utils/option-rules.js';
import { isRecord } from '../utils/values.js';

/** A method that is to be served, before it is compiled. */
export interface Declared<Options extends McpMethodOptions = McpMethodOptions> {
  kind: Declaration['kind'];
  name: string;
  handler: Handler;
  options: Options;
  /** A route without a decorator of its own, which is left out if it cannot be a tool. */
  isUndeclared?: boolean;
  /** The request headers that a route takes as arguments. */
  headerArguments?: string[];
}

const METHOD_RULES: Record<keyof McpMethodOptions, Rule> = {
  description: TEXT,
  name: TEXT,
  title: TEXT,
  input: ['a DTO class, a Standard Schema or a JSON Schema', isFunctionOrRecord],
  enabled: FLAG,
  timeoutMs: POSITIVE,
  reveal: NAMES,
  icons: listOf('objects with a `src`', (icon) => isRecord(icon) && isName(icon.src)),
  _meta: OBJECT,
};

const TOOL_RULES: Record<keyof McpToolOptions, Rule> = {
  ...METHOD_RULES,
  output: [
    'a DTO class, a Standard Schema or a JSON Schema, alone or as the one item of a list',
    (value) => [value].flat().length === 1 && isFunctionOrRecord([value].flat()[0]),
  ],
  annotations: OBJECT,
  toolset: ['a string that is not empty', isName],
  mimeType: TEXT,
  idempotencyKey: FLAG,
  view: [
    "a URI such as 'ui://cars/table'",
    (value) => typeof value === 'string' && value.startsWith('ui://'),
  ],
  task: ["true, false or 'required'", (value) => typeof value === 'boolean' || value === 'required'],
  session: [
    "a pattern such as 'conv_*', or { fromInput: 'anArgument' }",
    (value) => typeof value === 'string' || (isRecord(value) && isName(value.fromInput)),
  ],
};

const PROMPT_RULES: Record<keyof McpPromptOptions, Rule> = { ...METHOD_RULES, complete: OBJECT };

const RESOURCE_RULES: Record<keyof McpResourceOptions, Rule> = {
  ...PROMPT_RULES,
  uri: TEXT,
  mimeType: TEXT,
  cache: OBJECT,
  ui: OBJECT,
};

const CACHE_RULES: Record<keyof NonNullable<McpResourceOptions['cache']>, Rule> = {
  ttlMs: DURATION,
  scope: ["'private' or 'public'", (value) => value === 'private' || value === 'public'],
};

const RULES = { tool: TOOL_RULES, prompt: PROMPT_RULES, resource: RESOURCE_RULES };

const ELSEWHERE = {
  guards: 'Put @UseGuards() on the method.',
  permissions: 'Put @McpPermissions() on the method.',
  parameters: 'Pass the schema as `input`.',
  inputSchema: 'Pass the schema as `input`.',
  outputSchema: "Pass a tool's schema as `output`.",
  csp: "Pass it in the `ui` of the view's @McpResource.",
  uriTemplate: "Pass a resource's template as `uri`.",
};

/** Throws on a mistake in the options of `@McpTool`, `@McpPrompt` or `@McpResource`. */
export function checkDeclaration({ kind, options }: Declared): void {
  const given: unknown = options;
  if (!isRecord(given)) throw new Error("the decorator takes an object, such as { description: '…' }.");
  for (const name of ['input', 'output']) {
    if (name in given && ![given[name]].flat()[0])
      throw new Error(`\`${name}\` is undefined. Check for a circular import.`);
  }
  checkOptions(given, RULES[kind], '', ELSEWHERE);
  checkOptions(given.cache ?? {}, CACHE_RULES, 'cache.');
}
