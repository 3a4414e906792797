import type { Class } from '../types.js';
import type { DtoInput } from './dto-input.js';
import { classesOf } from './field-node.js';

/** Names the fields of a DTO, and of those inside it, that no caller can set for want of a decorator. */
export function droppedFields(target: Class, input: DtoInput): string[] {
  const names: string[] = [];
  const classes = new Set([target]);
  for (const owner of classes) {
    for (const { field, accepted, dropped } of input.fields(owner)) {
      if (accepted && field.rules.nested) for (const nested of classesOf(field)) classes.add(nested);
      if (!dropped || field.computed || field.ofOtherGroups) continue;
      if (!input.transformer.excluded(owner).includes(field.property))
        names.push(`${owner.name}.${field.property}`);
    }
  }
  return names;
}
