import { isDeepStrictEqual } from 'node:util';
import { isRecord, mapValues } from '../../utils/values.js';
import { mapChildren, type SchemaNode } from '../model/schema-node.js';
import type { ObjectSchema } from '../model/types.js';
import { NOT_AT_ROOT } from './client-limits.js';
import { dropAssumed, usualVariants, withoutLooseUnions } from './lean-node.js';
import { portableNode } from './portable-node.js';
import { shareRepeats } from './shared-definitions.js';

/** What differs between arguments and results: how a union is made simpler. */
type Simplify = (node: SchemaNode) => SchemaNode;

function rewrite(given: SchemaNode, simplify: Simplify): SchemaNode {
  const node = simplify(given);
  const rewriteChild = (child: SchemaNode): SchemaNode => rewrite(child, simplify);
  const next = mapChildren(node, rewriteChild);
  if (node.$defs) next.$defs = mapValues(node.$defs as Record<string, SchemaNode>, rewriteChild);

  // A rewritten schema may allow more, and under these keywords that would refuse more.
  const mayHaveChanged = (keyword: string): boolean =>
    next[keyword] !== undefined &&
    (!isDeepStrictEqual(next[keyword], node[keyword]) || JSON.stringify(next[keyword]).includes('"$ref"'));
  if (mayHaveChanged('not')) delete next.not;
  if (mayHaveChanged('if')) for (const keyword of ['if', 'then', 'else']) delete next[keyword];
  if (mayHaveChanged('oneOf')) {
    next.anyOf ??= next.oneOf;
    delete next.oneOf;
  }
  return portableNode(dropAssumed(next));
}

/** What clients receive for a tool's arguments: nothing that one refuses, and nothing that a model would assume. */
export function listedInput(schema: ObjectSchema): ObjectSchema {
  const listed = rewrite(schema as SchemaNode, usualVariants);
  for (const keyword of NOT_AT_ROOT) if (keyword in listed) delete listed[keyword];
  return shareRepeats(listed) as ObjectSchema;
}

/** What clients receive for a tool's result. It allows every value that `schema` does. */
export function listedOutput(schema: ObjectSchema): ObjectSchema {
  const listed = shareRepeats(rewrite(schema as SchemaNode, withoutLooseUnions));
  // A map's type for its values must not apply to `_more`.
  if (isRecord(listed.additionalProperties)) listed.patternProperties = { '^_': {} };
  return listed as ObjectSchema;
}
