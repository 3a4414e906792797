import { declare } from './declarations.js';
import type { McpPromptOptions } from './mcp-prompt.decorator.js';

/**
 * What `@McpResource` takes.
 *
 * @example
 * @McpResource({ uri: 'cars://terms', description: 'Terms of sale.', cache: { ttlMs: 60_000 } })
 */
export interface McpResourceOptions extends McpPromptOptions {
  /** A URI, or an RFC 6570 template whose variables are the arguments. */
  uri: string;
  mimeType?: string;
  /** How long a client may keep it (default 0), and whether for other callers too (default `private`). */
  cache?: { ttlMs?: number; scope?: 'private' | 'public' };
}

/**
 * Serves a method as a resource. An object that it returns becomes JSON text.
 *
 * @example
 * @McpResource({ uri: 'cars://{id}', description: 'One car.' })
 * car(@McpArg('id') id: number) { return this.cars.get(id); }
 */
export function McpResource(options: McpResourceOptions): MethodDecorator {
  return declare('resource', options);
}
