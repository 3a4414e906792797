import { mapValues } from '../../utils/values.js';
import { mapChildren, type SchemaNode } from '../model/schema-node.js';

/** Models read a schema best with everything in place, so a smaller one keeps its repeats. */
const MAX_INLINE_CHARS = 6000;
const MIN_SHARED_CHARS = 120;

/** Moves each object that a large schema repeats into `$defs`. */
export function shareRepeats(schema: SchemaNode): SchemaNode {
  if (JSON.stringify(schema).length <= MAX_INLINE_CHARS) return schema;
  const { $defs: existing = {}, ...root } = schema as SchemaNode & { $defs?: Record<string, SchemaNode> };
  const keyOf = (node: SchemaNode): string =>
    node.properties ? JSON.stringify({ ...node, description: undefined }) : '';

  // What lies inside a repeat is counted once, as it will be written once.
  const uses = new Map<string, number>();
  const count = (node: SchemaNode): SchemaNode => {
    const key = keyOf(node);
    uses.set(key, (uses.get(key) ?? 0) + 1);
    return key && uses.get(key)! > 1 ? node : mapChildren(node, count);
  };
  for (const node of [root, ...Object.values(existing)]) mapChildren(node, count);

  const $defs: Record<string, SchemaNode> = {};
  const names = new Map<string, string>();
  const share = (node: SchemaNode): SchemaNode => {
    const key = keyOf(node);
    // Clients look for a mirrored header's mark only in place.
    if (key.length < MIN_SHARED_CHARS || uses.get(key) === 1 || key.includes('"x-mcp-header"'))
      return mapChildren(node, share);
    const { description, ...shared } = node;
    if (!names.has(key)) {
      // No other definition's name has a hyphen.
      const name = `shared-${names.size + 1}`;
      names.set(key, name);
      $defs[name] = mapChildren(shared, share);
    }
    return { $ref: `#/$defs/${names.get(key)}`, ...(description && { description }) };
  };
  const written = mapChildren(root, share);
  const kept = mapValues(existing, (node) => mapChildren(node, share));
  return names.size > 0 ? { ...written, $defs: { ...kept, ...$defs } } : schema;
}
