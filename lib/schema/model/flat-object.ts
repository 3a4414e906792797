import { isDeepStrictEqual } from 'node:util';
import { cached } from '../../utils/values.js';
import {
  allowedValues,
  alternatives,
  ANYTHING,
  fieldsOf,
  flatten,
  hasType,
  otherFields,
  type SchemaNode,
} from './schema-node.js';

const isObjectNode = (node: SchemaNode): boolean =>
  node.type === undefined ? node.properties !== undefined : hasType(node, 'object');

const hasAllOf = ({ allOf, $link }: SchemaNode): boolean => Boolean(allOf ?? ($link && hasAllOf($link)));
// oxlint-disable-next-line unicorn/no-thenable
const NO_CONDITION = { if: undefined, then: undefined, else: undefined };

/** The tags of a union's variants become one `enum`. */
function unionOf(anyOf: SchemaNode[]): SchemaNode {
  const [first = {}] = anyOf;
  if (anyOf.length === 1) return first;
  const isTag = (node: SchemaNode): boolean =>
    node.type === first.type &&
    allowedValues(node) !== undefined &&
    !node.description &&
    !node.$notes?.nullable;
  if (!anyOf.every(isTag)) return { anyOf };
  return { type: first.type, enum: [...new Set(anyOf.flatMap(allowedValues))] };
}

/**
 * Clients refuse a union at the root of a tool's schema, so its variants are merged into one object.
 * Returns undefined for a schema of anything but objects.
 */
export function flatObject(node: SchemaNode): SchemaNode | undefined {
  if (node.$notes?.owner && !node.$link) return node;
  const variants = alternatives(node).filter((variant) => variant.type !== 'null');
  const [first] = variants;
  if (!first || !variants.every(isObjectNode)) return undefined;

  const choices = new Map<string, SchemaNode[]>();
  for (const [name, field] of variants.flatMap((variant) => Object.entries(fieldsOf(variant)))) {
    const known = cached(choices, name, () => []);
    if (!known.some((other) => isDeepStrictEqual(other, field))) known.push(field);
  }
  // A variant that is open allows anything under the names of the others.
  for (const variant of variants.filter(otherFields)) {
    const fields = fieldsOf(variant);
    for (const [name, known] of choices) if (!Object.hasOwn(fields, name)) known.push(ANYTHING);
  }
  const [others, ...moreOthers] = variants.map(otherFields).filter((rest) => rest !== undefined);
  return {
    ...(variants.length === 1 ? first : { description: flatten(node).description }),
    // Folding an `allOf` may have paired one condition's `if` with another's `else`.
    ...(hasAllOf(node) && NO_CONDITION),
    $notes: { owner: variants.length === 1 ? first.$notes?.owner : undefined },
    type: 'object',
    properties: Object.fromEntries([...choices].map(([name, anyOf]) => [name, unionOf(anyOf)])),
    required: (first.required ?? []).filter((name) =>
      variants.every(({ required }) => required?.includes(name)),
    ),
    additionalProperties: others && (moreOthers.length > 0 || Object.keys(others).length === 0 || others),
  };
}
