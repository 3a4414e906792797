import type { Operation } from '../call/operation.js';
import type { McpRequest } from '../mcp-request.js';
import type { JsonObject } from '../schema/model/types.js';
import { defineValue, pickBy } from '../utils/values.js';

/** Takes the named parameters out of the endpoint's query, so that only the tools that declare them see them. */
export function takeForwarded(request: McpRequest, names: string[]): JsonObject | undefined {
  const query = (request.query ?? {}) as JsonObject;
  const forwarded = pickBy(query, (_value, name) => names.includes(name));
  if (Object.keys(forwarded).length === 0) return undefined;
  // Express parses the query anew on each read, and has no setter for it.
  const rest = pickBy(query, (_value, name) => !names.includes(name));
  defineValue(request, 'query', rest);
  return forwarded;
}

export function withForwarded(
  { kind, pipeline }: Operation,
  args: JsonObject,
  forwarded: JsonObject,
): JsonObject {
  if (kind !== 'tool') return args;
  const { properties } = pipeline.binding.plan.schema;
  return { ...args, ...pickBy(forwarded, (_value, name) => Object.hasOwn(properties, name)) };
}
