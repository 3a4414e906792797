import { lineage } from '../utils/values.js';
import { append } from './declarations.js';

const PERMISSIONS = 'mcp:permissions';

/**
 * Requires all of these permissions of an MCP caller. Those of the class, the method and their parents add up.
 *
 * @example
 * @McpPermissions('car:write')
 * @McpTool({ description: 'Reserve a car.' })
 * reserve(input: ReserveDto) { … }
 */
export function McpPermissions(...names: string[]): ClassDecorator & MethodDecorator {
  // An empty list is stored as one empty name, so that the boot refuses it.
  return (target: object, key?: string | symbol) =>
    append(PERMISSIONS, names.length ? names : [''], target, key);
}

/** The permissions on a class, or on the method `key` of a prototype. */
export function declaredPermissions(target: object, key?: string | symbol): unknown[] {
  return lineage(target)
    .toReversed()
    .flatMap((owner) => (Reflect.getOwnMetadata(PERMISSIONS, owner, key!) as unknown[] | undefined) ?? []);
}
