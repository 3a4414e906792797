import type { Icon, ToolAnnotations } from '@modelcontextprotocol/server';
import type { DeclaredSchema } from '../schema/model/types.js';
import { declare } from './declarations.js';

/**
 * What tools, resources and prompts have in common.
 *
 * @example
 * @McpPrompt({ description: 'Draft an advert.', title: 'Advert', timeoutMs: 5000 })
 */
export interface McpMethodOptions {
  /** What the model reads to decide on using it. A route may take it from `@ApiOperation`. */
  description?: string;
  /** Default: the method's name in snake case. */
  name?: string;
  title?: string;
  /** A DTO class, a Standard Schema or a JSON Schema, in place of the input parameter's type. */
  input?: DeclaredSchema;
  /** Default: `true`. */
  enabled?: boolean;
  timeoutMs?: number;
  /** Secret field names that this method hands over. */
  reveal?: string[];
  icons?: Icon[];
  _meta?: Record<string, unknown>;
}

/**
 * What `@McpTool` takes.
 *
 * @example
 * @McpTool({ description: 'Reserve a car.', output: CarDto, idempotencyKey: true })
 */
export interface McpToolOptions extends McpMethodOptions {
  /** Advertised to clients, checked, and the only fields that leave. `[Dto]` is a list. */
  output?: DeclaredSchema | [DeclaredSchema];
  annotations?: ToolAnnotations;
  /** The group that a client may choose with `?toolsets=`. Default: the first Swagger tag, or the class's name. */
  toolset?: string;
  /** The type of a returned `Buffer`, which decides whether it is an image, audio or a file. */
  mimeType?: string;
  /** Adds a required `idempotencyKey` argument, under which the tool runs at most once. Needs a `store`. */
  idempotencyKey?: boolean;
  /** Answers a client that takes tasks with one to poll. `'required'` refuses other clients. Needs a `store`. */
  task?: boolean | 'required';
  /** The `ui://` URI of an `@McpResource` that returns HTML. A host with MCP Apps shows the result in it. */
  view?: string;
  /** Gives `context.sessionId`: a pattern whose `*` is a random token, or the argument to take it from. */
  session?: string | { fromInput: string };
}

/**
 * Serves a method of a provider or controller as a tool.
 *
 * @example
 * @McpTool({ description: 'Find cars of one brand.', output: [CarDto] })
 * searchCars(query: SearchCarsDto) { … }
 */
export function McpTool(options: McpToolOptions = {}): MethodDecorator {
  return declare('tool', options);
}
