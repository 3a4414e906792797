import { isDeepStrictEqual } from 'node:util';
import { mapValues } from '../model/json.js';
import { mapChildren, type SchemaNode } from '../model/schema-node.js';
import type { ObjectSchema } from '../model/types.js';
import { dropAssumed, usualVariants, withoutOpenUnion } from './lean-node.js';
import { portableNode } from './portable-node.js';
import { shareRepeats } from './shared-definitions.js';

type Step = (node: SchemaNode) => SchemaNode;

/** Applies a step to a copy of each node, from the leaves up. */
function rewrite(node: SchemaNode, step: Step): SchemaNode {
  const next = mapChildren(node, (child) => rewrite(child, step));
  if (node.$defs)
    next.$defs = mapValues(node.$defs as Record<string, SchemaNode>, (held) => rewrite(held, step));
  // A step may allow more, and under these keywords that would refuse more.
  const hasChanged = (keyword: string): boolean =>
    keyword in node && !isDeepStrictEqual(next[keyword], node[keyword]);
  if (hasChanged('not')) delete next.not;
  if (hasChanged('if')) for (const keyword of ['if', 'then', 'else']) delete next[keyword];
  if (hasChanged('oneOf')) {
    next.anyOf ??= next.oneOf;
    delete next.oneOf;
  }
  return step(next);
}

/** What clients receive for a tool's arguments: nothing that one refuses, and nothing that a model would assume. */
export function listedInput(schema: ObjectSchema): ObjectSchema {
  const lean = rewrite(schema as SchemaNode, (node) => portableNode(dropAssumed(usualVariants(node))));
  return shareRepeats(lean) as ObjectSchema;
}

/** The same for its result. It allows every value that `schema` does. */
export function listedOutput(schema: ObjectSchema): ObjectSchema {
  const lean = rewrite(schema as SchemaNode, (node) => portableNode(dropAssumed(withoutOpenUnion(node))));
  return shareRepeats(lean) as ObjectSchema;
}
