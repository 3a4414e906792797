import { isRecord, mapValues } from '../../utils/values.js';
import { hasType, type SchemaNode, sentences } from '../model/schema-node.js';
import { isPortablePattern, isPortableType } from './client-limits.js';

const KEYWORDS_OF_TYPE: Record<string, string[]> = {
  array: ['items', 'prefixItems', 'contains', 'minItems', 'maxItems', 'uniqueItems'],
  object: ['properties', 'required', 'additionalProperties', 'patternProperties', 'propertyNames'],
};

const asSchema = (held: SchemaNode | boolean): SchemaNode =>
  isRecord(held) ? held : held ? {} : { not: {} };

function describePatterns(node: SchemaNode): void {
  if (typeof node.pattern === 'string' && !isPortablePattern(node.pattern)) {
    node.description = sentences(node.description, `Must match /${node.pattern}/`);
    delete node.pattern;
  }
  const names = Object.keys(node.patternProperties ?? {});
  if (names.every(isPortablePattern)) return;
  node.description = sentences(node.description, `Takes fields whose names match /${names.join('/ or /')}/`);
  node.additionalProperties = true;
  delete node.patternProperties;
  delete node.unevaluatedProperties;
}

/** VS Code drops the whole list for `items: false`, and a client that knows only draft 7 applies `items` to a tuple too. */
function spellOutItems(node: SchemaNode): void {
  const { items, prefixItems = [] } = node;
  if (items === false) node.maxItems = Math.min(prefixItems.length, Number(node.maxItems ?? Infinity));
  if (prefixItems.length === 0) delete node.prefixItems;
  if (typeof items !== 'boolean' && prefixItems.length === 0) return;
  const members = [...prefixItems, ...(items === false ? [] : [items ?? true])].map(asSchema);
  const isUniform = new Set(members.map((member) => JSON.stringify(member))).size === 1;
  if (isUniform) delete node.prefixItems;
  node.items = isUniform ? members[0] : {};
}

function splitTypes(node: SchemaNode): SchemaNode {
  const { type, ...shared } = node;
  const anyOf = (type as string[]).map((name) => {
    const variant: SchemaNode = { type: name };
    for (const keyword of KEYWORDS_OF_TYPE[name] ?? []) {
      if (keyword in shared) variant[keyword] = shared[keyword];
      delete shared[keyword];
    }
    return variant;
  });
  return shared.anyOf ? { ...shared, allOf: [...(shared.allOf ?? []), { anyOf }] } : { anyOf, ...shared };
}

/** Rewrites, in place, the keywords of one node that a client refuses. It allows at least the values that it did. */
export function portableNode(node: SchemaNode): SchemaNode {
  describePatterns(node);
  spellOutItems(node);
  // VS Code checks each schema against draft 7's, in which an enum has no repeats.
  if (node.enum) node.enum = [...new Set(node.enum)];
  if (hasType(node, 'array')) node.items ??= {};
  if (node.properties) node.properties = mapValues(node.properties, asSchema);
  // Gemini refuses a required name that is not among the properties.
  for (const name of node.properties && Array.isArray(node.required) ? node.required : []) {
    if (!Object.hasOwn(node.properties!, name)) node.properties = { ...node.properties, [name]: {} };
  }
  return isPortableType(node.type) ? node : splitTypes(node);
}
