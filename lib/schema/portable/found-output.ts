import { isRecord, mapValues } from '../../utils/values.js';
import { hasType, type SchemaNode } from '../model/schema-node.js';
import type { ObjectSchema } from '../model/types.js';
import { isPortableType } from './client-limits.js';
import { listedOutput } from './listed-schema.js';

/** About 70 tokens. Nobody asked for this schema, and the model sees the result itself. */
const MAX_FOUND_CHARS = 280;

/** The names of fields down to a depth, and perhaps their types. It allows all that `node` does. */
function outline(node: SchemaNode, depth: number, hasTypes: boolean): SchemaNode {
  const { type, items, prefixItems, properties } = node;
  const inner: SchemaNode = {};
  if (properties && depth > 0)
    inner.properties = mapValues(properties, (field) => outline(field, depth - 1, hasTypes));
  if (isRecord(items) && !prefixItems && (hasTypes || depth > 0))
    inner.items = outline(items, depth, hasTypes);
  const isTyped = hasType(node, 'object')
    ? inner.properties
    : hasType(node, 'array')
      ? inner.items
      : hasTypes;
  return type && isTyped && isPortableType(type) ? { type, ...inner } : inner;
}

function* fromMostDetailed(schema: ObjectSchema): Generator<SchemaNode> {
  yield listedOutput(schema) as SchemaNode;
  // A list's rows lie one level down, under `items`.
  const top = Object.keys(schema.properties).join() === 'items' ? 2 : 1;
  for (const hasTypes of [true, false])
    for (const depth of [top + 1, top]) yield outline(schema as SchemaNode, depth, hasTypes);
}

/** An output schema that was inferred and not declared, in as much detail as `MAX_FOUND_CHARS` allows. */
export function listedFoundOutput(schema: ObjectSchema): ObjectSchema | undefined {
  for (const candidate of fromMostDetailed(schema))
    if (JSON.stringify(candidate).length <= MAX_FOUND_CHARS) return candidate as ObjectSchema;
  return undefined;
}
