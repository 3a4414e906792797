import type { Redactor } from '../../redaction/redactor.js';
import { type Secrecy, stricter } from '../../redaction/secrecy.js';
import { cached, isRecord, mapValues } from '../../utils/values.js';
import { ANY_KIND, NULL, NUMBER, OBJECT, STRING, typeKeyword, typeNames } from '../model/json.js';
import {
  allowedValues,
  alternatives,
  ANYTHING,
  flatten,
  otherFields,
  type SchemaNode,
  sentences,
  withNotes,
} from '../model/schema-node.js';
import { findTag, kindsOf } from '../model/shape.js';
import { list } from '../model/wording.js';

type BySecrecy<T> = Map<Secrecy | undefined, T>;
type Cuts = Map<Redactor | undefined, BySecrecy<WeakMap<SchemaNode, SchemaNode>>>;
const [declaredCuts, inferredCuts]: [Cuts, Cuts] = [new Map(), new Map()];

/** The kinds of a value, with the string that replaces a secret number or Buffer. */
function withMark(kinds: number, { properties }: SchemaNode, secrecy: Secrecy | undefined): number {
  const mayBeMarked =
    kinds & NUMBER ? secrecy?.hidesNumber(Infinity) : kinds & OBJECT && !properties && secrecy?.inside;
  return mayBeMarked ? kinds | STRING : kinds;
}

/**
 * Reduces a schema to what a result is validated against: types, and the tags of unions. Limits are dropped, since
 * clients throw on a mismatch and stored rows are often older than their limits. In an `inferred` type, any field may
 * be missing or null.
 */
export function resultTypes(root: SchemaNode, redactor: Redactor | undefined, inferred: boolean): SchemaNode {
  const cuts = cached(inferred ? inferredCuts : declaredCuts, redactor, () => new Map());
  const variants: BySecrecy<Map<object, Map<string, SchemaNode>>> = new Map();

  const linkTo = (target: SchemaNode, secrecy?: Secrecy): SchemaNode => {
    const targets = cached(cuts, secrecy, () => new WeakMap<SchemaNode, SchemaNode>());
    let node = targets.get(target);
    if (!node) {
      targets.set(target, (node = {}));
      Object.assign(node, cut(target, secrecy));
    }
    return node;
  };

  const cut = (node: SchemaNode, secrecy: Secrecy | undefined): SchemaNode => {
    const { $link, $notes, title, description } = node;
    const isBareLink = $link && !node.properties && !node.allOf && !node.anyOf && !node.oneOf;
    if (isBareLink) {
      return {
        $link: linkTo($link, secrecy),
        $notes,
        ...(title !== undefined && { title }),
        ...(description && { description }),
      };
    }
    const choices = alternatives(node);
    if (choices.length === 1) return cutOne(choices[0] as SchemaNode, secrecy);
    const tag = findTag(choices);
    const anyOf = choices.map((variant) => linkVariant(variant, secrecy, tag));
    return { anyOf, title, description, $notes: flatten(node).$notes };
  };

  // A variant is a merged copy of its class's node. Its fields are the stable part by which a cycle is recognised.
  const linkVariant = (variant: SchemaNode, secrecy: Secrecy | undefined, tag?: string): SchemaNode => {
    const bare = {
      ...variant,
      description: undefined,
      $notes: { name: variant.$notes?.name, owner: variant.$notes?.owner },
    };
    if (!variant.properties) return cutOne(bare, secrecy, tag);
    const byFields = cached(variants, secrecy, () => new Map<object, Map<string, SchemaNode>>());
    const known = cached(byFields, variant.properties, () => new Map<string, SchemaNode>());
    const key = JSON.stringify([tag, variant.required, Boolean(variant.additionalProperties)]);
    let node = known.get(key);
    if (!node) {
      known.set(key, (node = {}));
      Object.assign(node, cutOne(bare, secrecy, tag));
    }
    return { $link: node };
  };

  const cutOne = (node: SchemaNode, secrecy: Secrecy | undefined, tag?: string): SchemaNode => {
    const kinds = withMark(kindsOf({ type: node.type, enum: allowedValues(node) }), node, secrecy);
    const inside = secrecy?.inside;
    const values = inside || kinds === NULL ? undefined : allowedValues(node);
    const others = otherFields(node);
    const field = (child: SchemaNode, name: string): SchemaNode => {
      const own = stricter(
        redactor?.secrecyOf(name, inside),
        redactor?.secrecyOf(child.$notes?.property ?? name),
      );
      if (name === tag && !own?.inside) {
        const { type, $notes } = cutOne(flatten(child), undefined);
        return { type, description: child.description, enum: allowedValues(child), $notes };
      }
      return inferred ? withNotes(cut(child, own), { nullable: true }) : cut(child, own);
    };
    return {
      type: kinds === ANY_KIND ? undefined : typeKeyword(typeNames(kinds)),
      title: node.title,
      description: sentences(
        node.description,
        values && `Known values: ${list(values)}`,
        node.$notes?.date && 'An ISO 8601 date',
      ),
      // A client that knows only draft 7 would validate a tuple's first items against `items` too.
      items: isRecord(node.items) && !node.prefixItems ? cut(node.items, inside) : undefined,
      prefixItems: node.prefixItems?.map((item) => cut(item, inside)),
      properties: node.properties && mapValues(node.properties, field),
      required: inferred ? undefined : node.required,
      additionalProperties:
        others === ANYTHING ? (node.properties ? true : undefined) : others && cut(others, inside),
      $notes: Object.assign({}, node.$notes, { date: false }),
    };
  };

  return linkTo(root);
}
