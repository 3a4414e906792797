import type { Operation } from '../call/operation.js';
import type { McpRequest } from '../mcp-request.js';
import { setQuery } from '../invokers/route/route-query.js';
import type { JsonObject } from '../schema/model/types.js';

/** Takes the named parameters out of the endpoint's query, so that only the tools that declare them see them. */
export function takeForwarded(request: McpRequest, names: string[]): JsonObject | undefined {
  const entries = Object.entries((request.query ?? {}) as JsonObject);
  const forwarded = entries.filter(([name]) => names.includes(name));
  if (forwarded.length === 0) return undefined;
  setQuery(request, Object.fromEntries(entries.filter(([name]) => !names.includes(name))));
  return Object.fromEntries(forwarded);
}

export function withForwarded(
  { kind, pipeline }: Operation,
  args: JsonObject,
  forwarded: JsonObject,
): JsonObject {
  if (kind !== 'tool') return args;
  const { properties } = pipeline.binding.plan.schema;
  return {
    ...args,
    ...Object.fromEntries(Object.entries(forwarded).filter(([name]) => Object.hasOwn(properties, name))),
  };
}
