import { declare } from './declarations.js';
import type { McpPromptOptions } from './mcp-prompt.decorator.js';

/**
 * What an MCP Apps view asks of its host. Without `csp` it can reach no other site.
 *
 * @example
 * @McpResource({ uri: 'ui://cars/map', description: 'A map.', ui: { csp: { resourceDomains: ['https://tiles.example.com'] } } })
 */
export interface McpViewOptions {
  /** The origins that it may fetch from, load scripts, styles and media from, frame, and use as its `<base>`. */
  csp?: Partial<Record<'connectDomains' | 'resourceDomains' | 'frameDomains' | 'baseUriDomains', string[]>>;
  /** Each is asked for with `{}`. */
  permissions?: Partial<Record<'camera' | 'microphone' | 'geolocation' | 'clipboardWrite', object>>;
  /** An origin of its own, in the form that the host prescribes. */
  domain?: string;
  prefersBorder?: boolean;
  availableDisplayModes?: string[];
  preferredDisplayMode?: string;
}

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
  /** For a view, whose `uri` starts with `ui://`. */
  ui?: McpViewOptions;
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
