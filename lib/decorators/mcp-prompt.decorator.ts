import { declare } from './declarations.js';
import type { McpMethodOptions } from './mcp-tool.decorator.js';

/**
 * What `@McpPrompt` takes.
 *
 * @example
 * @McpPrompt({ description: 'Draft an advert.', complete: { brand: 'suggestBrands' } })
 */
export interface McpPromptOptions extends McpMethodOptions {
  description: string;
  /** For an argument, the method of this class that completes it: `(typed, context) => string[]`. */
  complete?: Record<string, string>;
}

/**
 * Serves a method as a prompt. A string that it returns is one user message.
 *
 * @example
 * @McpPrompt({ description: 'Draft an advert.' })
 * advert(input: AdvertDto) { return `Write an advert for a ${input.brand}.`; }
 */
export function McpPrompt(options: McpPromptOptions): MethodDecorator {
  return declare('prompt', options);
}
