import { cached } from '../json.js';
import { mapChildren, type SchemaNode } from '../schema-node.js';
import type { Class } from '../types.js';
import type { DtoInput } from './dto-input.js';

const found = new WeakMap<SchemaNode, Class[]>();

function classesIn(root: SchemaNode): Class[] {
  const targets = new Set([root]);
  const visit = (node: SchemaNode): SchemaNode => {
    if (node.$link) targets.add(node.$link);
    return mapChildren(node, visit);
  };
  targets.forEach(visit);
  return [...targets].flatMap((node) => node.$notes?.owner ?? []);
}

/** Names the fields of a DTO, and of those inside it, that no caller can set for want of a decorator. */
export function droppedFields(target: Class, input: DtoInput): string[] {
  const node = input.readClass(target);
  return [...new Set([target, ...(node ? cached(found, node, classesIn) : [])])].flatMap((owner) => {
    const excluded = input.transformer.excluded(owner);
    return input
      .fields(owner)
      .filter((field) => input.isDropped(field) && !field.computed && !excluded.includes(field.property))
      .map(({ property }) => `${owner.name}.${property}`);
  });
}
