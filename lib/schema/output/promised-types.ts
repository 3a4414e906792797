import { isRecord } from '../../utils/values.js';
import { ANY_KIND, cached, mapValues, NULL, typeKeyword, typeNames } from '../model/json.js';
import {
  allowedValues,
  alternatives,
  ANYTHING,
  flatten,
  otherFields,
  sentences,
  withNotes,
  type SchemaNode,
} from '../model/schema-node.js';
import { findTag, kindsOf } from '../model/shape.js';
import type { SecretTest } from '../model/types.js';
import { list } from '../model/wording.js';

type Cuts = WeakMap<SecretTest, WeakMap<SchemaNode, SchemaNode>>;
const [declaredCuts, inferredCuts]: [Cuts, Cuts] = [new WeakMap(), new WeakMap()];

/**
 * Cuts a schema down to what a result is held to: types, and the tags of unions. Clients throw on a mismatch, and
 * stored rows are often older than the limits on their values. A type that was only `inferred` was not written for
 * this, so any field of it may be missing or null.
 */
export function promisedTypes(root: SchemaNode, isSecret: SecretTest, inferred: boolean): SchemaNode {
  const targets = cached(
    inferred ? inferredCuts : declaredCuts,
    isSecret,
    () => new WeakMap<SchemaNode, SchemaNode>(),
  );
  const variantsByFields = new Map<object, Map<string, SchemaNode>>();

  const linkTo = (target: SchemaNode): SchemaNode => {
    let node = targets.get(target);
    if (!node) {
      targets.set(target, (node = {}));
      Object.assign(node, cut(target, false));
    }
    return node;
  };

  const cut = (node: SchemaNode, secret: boolean): SchemaNode => {
    const { $link, $notes, title, description } = node;
    const isBareLink = $link && !node.properties && !node.allOf && !node.anyOf && !node.oneOf;
    if (isBareLink && !(secret && allowedValues(flatten(node)))) {
      return {
        $link: linkTo($link),
        $notes,
        ...(title !== undefined && { title }),
        ...(description && { description }),
      };
    }
    const variants = alternatives(node);
    if (variants.length === 1) return cutOne(variants[0] as SchemaNode, secret);
    const tag = findTag(variants);
    const anyOf = variants.map((variant) => linkVariant(variant, secret, tag));
    return { anyOf, title, description, $notes: flatten(node).$notes };
  };

  // A variant is a merged copy of its class's node. Its fields are the stable part by which a cycle is recognised.
  const linkVariant = (variant: SchemaNode, secret: boolean, tag?: string): SchemaNode => {
    const bare = {
      ...variant,
      description: undefined,
      $notes: { name: variant.$notes?.name, owner: variant.$notes?.owner },
    };
    if (!variant.properties) return cutOne(bare, secret, tag);
    const known = cached(variantsByFields, variant.properties, () => new Map<string, SchemaNode>());
    const key = JSON.stringify([tag, variant.required, Boolean(variant.additionalProperties)]);
    let node = known.get(key);
    if (!node) {
      known.set(key, (node = {}));
      Object.assign(node, cutOne(bare, secret, tag));
    }
    return { $link: node };
  };

  const cutOne = (node: SchemaNode, secret: boolean, tag?: string): SchemaNode => {
    const kinds = kindsOf({ type: node.type, enum: allowedValues(node) });
    const values = secret || kinds === NULL ? undefined : allowedValues(node);
    const others = otherFields(node);
    const field = (child: SchemaNode, name: string): SchemaNode =>
      name === tag && !isSecret(name)
        ? { ...cut(child, true), enum: allowedValues(child) }
        : inferred
          ? withNotes(cut(child, isSecret(name)), { nullable: true })
          : cut(child, isSecret(name));
    return {
      type: kinds === ANY_KIND ? undefined : typeKeyword(typeNames(kinds)),
      title: node.title,
      description: sentences(
        node.description,
        values && `Known values: ${list(values)}`,
        node.$notes?.date && 'An ISO 8601 date',
      ),
      // A client that knows only draft 7 would hold a tuple's first items to `items` too.
      items: isRecord(node.items) && !node.prefixItems ? cut(node.items, secret) : undefined,
      prefixItems: node.prefixItems?.map((item) => cut(item, secret)),
      properties: node.properties && mapValues(node.properties, field),
      required: inferred ? undefined : node.required,
      additionalProperties:
        others === ANYTHING ? (node.properties ? true : undefined) : others && cut(others, false),
      $notes: Object.assign({}, node.$notes, { date: false }),
    };
  };

  return linkTo(root);
}
