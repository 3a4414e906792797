import { cached, isRecord, mapValues } from '../../utils/values.js';
import { alternatives, mapChildren, type SchemaNode, withNotes } from './schema-node.js';
import type { JsonSchema } from './types.js';

const DOCUMENT_KEYWORDS = ['$schema', '$id', '$anchor', '$ref', '$defs', 'definitions', 'nullable'];

function findAnchor(within: unknown, anchor: string): unknown {
  if (typeof within !== 'object' || within === null) return undefined;
  if ((within as JsonSchema).$anchor === anchor) return within;
  return Object.values(within).reduce<unknown>(
    (found, child) => found ?? findAnchor(child, anchor),
    undefined,
  );
}

function resolve(document: JsonSchema, ref: string): JsonSchema {
  const [base, fragment = ''] = ref.split('#');
  const follow = (at: unknown, step: string): unknown =>
    (at as JsonSchema | undefined)?.[decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~')];
  const target = /^[^/]/.test(fragment)
    ? findAnchor(document, fragment)
    : fragment.split('/').slice(1).reduce(follow, document);
  if ((base && base !== document.$id) || !isRecord(target)) {
    throw new Error(`its $ref "${ref}" is not in the schema. Put what it refers to under $defs.`);
  }
  return target;
}

function readDocument(document: JsonSchema): SchemaNode {
  const targets = new Map<JsonSchema, SchemaNode>();

  const read = (schema: SchemaNode): SchemaNode => {
    const node = mapChildren(schema, read);
    for (const keyword of DOCUMENT_KEYWORDS) delete node[keyword];
    if (Array.isArray(node.items)) {
      node.prefixItems = node.items as SchemaNode[];
      node.items = node.additionalItems as SchemaNode | undefined;
      delete node.additionalItems;
    }
    if (node.properties) {
      node.properties = mapValues(node.properties, (field) =>
        isRecord(field) ? field : field ? {} : { not: {} },
      );
    }
    const { $ref } = schema;
    if (typeof $ref === 'string') node.$link = linkTo(resolve(document, $ref), $ref.split(/[#/]/).pop());
    return withNotes(node, { ...schema.$notes, ...(schema.nullable === true && { nullable: true }) });
  };

  const linkTo = (schema: JsonSchema, name?: string): SchemaNode => {
    if (targets.has(schema)) return targets.get(schema) as SchemaNode;
    const node = cached(targets, schema, (): SchemaNode => ({}));
    return Object.assign(node, withNotes(read(schema), { name }));
  };

  const root = linkTo(document);
  try {
    targets.forEach((node) => alternatives(node));
  } catch (cause) {
    throw new Error('a $ref leads only to itself. Refer to it from a property or an item.', { cause });
  }
  return root;
}

const documents = new WeakMap<JsonSchema, SchemaNode>();

/** Reads a JSON Schema document, of draft 7 or 2020-12, into linked nodes. */
export const link = (document: JsonSchema): SchemaNode => cached(documents, document, readDocument);
