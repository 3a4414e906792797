import { cached } from '../json.js';
import type { Class } from '../types.js';
import type { DtoInput } from './dto-input.js';
import { classesOf } from './field-node.js';

const found = new WeakMap<DtoInput, WeakMap<Class, string[]>>();

function search(target: Class, input: DtoInput): string[] {
  const classes = new Set([target]);
  for (const owner of classes)
    for (const nested of input
      .acceptedFields(owner)
      .filter(({ rules }) => rules.nested)
      .flatMap(classesOf))
      classes.add(nested);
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
