import { isDeepStrictEqual } from 'node:util';
import { ANY_KIND, ARRAY, FRACTION, INTEGER, NULL, OBJECT } from '../model/json.js';
import { merge, type SchemaNode, withNotes } from '../model/schema-node.js';
import { shapeOf } from '../model/shape.js';
import type { ArgumentSource } from './argument-types.js';
import type { CompiledDescriptor } from './compiled-descriptor.js';

/** The places in a request. Where two share a name, the earlier keeps it. */
const PLACES: ArgumentSource[] = ['param', 'query', 'body'];

export const areDifferentPlaces = (one: ArgumentSource, other: ArgumentSource): boolean =>
  one !== other && PLACES.includes(one) && PLACES.includes(other);

function typesAgree(one: SchemaNode, other: SchemaNode): boolean {
  const [a, b] = [shapeOf(one), shapeOf(other)];
  if (a.kinds === ANY_KIND || b.kinds === ANY_KIND) return true;
  const kindsOf = ({ kinds }: typeof a): number => (kinds & INTEGER ? kinds | FRACTION : kinds) & ~NULL;
  const valuesOf = ({ values }: typeof a): Set<unknown> => new Set(values?.filter((value) => value !== null));
  const valuesAgree = !a.values || !b.values || isDeepStrictEqual(valuesOf(a), valuesOf(b));
  const holdsObjects = a.kinds & OBJECT || (a.kinds & ARRAY && a.items.kinds & OBJECT);
  return kindsOf(a) === kindsOf(b) && kindsOf(a.items) === kindsOf(b.items) && valuesAgree && !holdsObjects;
}

/** The schema of one argument that fills two fields. It is at least as strict as each. */
export function sharedField(one: SchemaNode, other: SchemaNode): SchemaNode {
  const field = merge(other, one);
  if (other.type === 'integer') field.type = 'integer';
  return withNotes(field, { nullable: one.$notes?.nullable && other.$notes?.nullable });
}

/**
 * For each descriptor, its fields that need another argument name. If the path or the query has a field of the same
 * name and another type, the later one is prefixed with its place: `body_id`.
 */
export function renamedFields(descriptors: CompiledDescriptor[]): Map<string, string>[] {
  const hasField = ({ node }: CompiledDescriptor, name: string): boolean =>
    Object.hasOwn(node.properties ?? {}, name);
  return descriptors.map(({ descriptor: { source }, node: { properties = {} } }) => {
    const renamed = new Map<string, string>();
    for (const place of PLACES.slice(0, Math.max(PLACES.indexOf(source), 0)).reverse()) {
      for (const rival of descriptors.filter(({ descriptor }) => descriptor.source === place)) {
        for (const [name, field] of Object.entries(rival.node.properties ?? {})) {
          if (!Object.hasOwn(properties, name)) continue;
          let argument = `${source}_${name}`;
          while (descriptors.some((compiled) => hasField(compiled, argument)))
            argument = `${source}_${argument}`;
          // The earliest place is looked at last, since it is the one that keeps the name.
          if (typesAgree(field, properties[name]!)) renamed.delete(name);
          else renamed.set(name, argument);
        }
      }
    }
    return renamed;
  });
}

export function withArgumentNames(
  compiled: CompiledDescriptor,
  renamed: Map<string, string>,
): CompiledDescriptor {
  if (renamed.size === 0) return compiled;
  const argumentOf = (name: string): string => renamed.get(name) ?? name;
  const rename = (node: SchemaNode): SchemaNode => ({
    ...node,
    properties: Object.fromEntries(
      Object.entries(node.properties ?? {}).map(([name, field]) => [argumentOf(name), field]),
    ),
    required: node.required?.map(argumentOf),
  });
  return { ...compiled, node: rename(compiled.node), variants: compiled.variants?.map(rename) };
}
