import { cached } from '../json.js';
import type { Class } from '../types.js';
import type { DtoInput } from './dto-input.js';
import { isDtoClass } from './field-node.js';
import type { Field } from './fields.js';
import { discriminatorOf, fixedType } from './transformer-metadata.js';

const found = new WeakMap<DtoInput, WeakMap<Class, string[]>>();

function classesOf({ rules, type, designType }: Field): Class[] {
  if (!rules.nested) return [];
  const variants = discriminatorOf(type)?.subTypes.map(({ value }) => value);
  return variants ?? [fixedType(type) ?? designType].filter(isDtoClass);
}

function search(target: Class, input: DtoInput): string[] {
  const classes = new Set([target]);
  for (const owner of classes)
    for (const nested of input.acceptedFields(owner).flatMap(classesOf)) classes.add(nested);
  return [...classes].flatMap((owner) => {
    const excluded = input.transformer.excluded(owner);
    return input
      .fields(owner)
      .filter(
        (field) =>
          input.isDropped(field) &&
          !field.computed &&
          !field.ofOtherGroups &&
          !excluded.includes(field.property),
      )
      .map(({ property }) => `${owner.name}.${property}`);
  });
}

/** Names the fields of a DTO, and of those inside it, that no caller can set for want of a decorator. */
export function droppedFields(target: Class, input: DtoInput): string[] {
  const byClass = cached(found, input, () => new WeakMap<Class, string[]>());
  return cached(byClass, target, () => search(target, input));
}
