import type { Class } from '../../model/types.js';
import type { DtoInput } from './dto-input.js';
import { classesOf } from '../../dto/field-node.js';
import { unknownModelWarnings } from '../../dto/swagger-models.js';
import { isDynamic } from '../../dto/transformer-metadata.js';

/** Names the fields of a DTO, and of those inside it, that cannot work as they were meant for want of a decorator. */
export function dtoWarnings(target: Class, input: DtoInput): string[] {
  const unsettable: string[] = [];
  const unchecked: string[] = [];
  const warnings: string[] = [];
  const classes = new Set([target]);
  for (const owner of classes) {
    for (const { field, accepted, dropped, transformed } of input.fields(owner)) {
      if (accepted && field.swagger)
        warnings.push(...unknownModelWarnings(`${owner.name}.${field.property}`, field.swagger));
      if (accepted && field.rules.nested) {
        const nested = classesOf(field);
        for (const inner of nested) classes.add(inner);
        if (nested.length === 0 && !transformed && !isDynamic(field.type))
          unchecked.push(`${owner.name}.${field.property}`);
      } else if (dropped && !field.computed && !field.ofOtherGroups) {
        if (!input.transformer.excluded(owner).includes(field.property))
          unsettable.push(`${owner.name}.${field.property}`);
      }
    }
  }
  if (unsettable.length > 0) {
    warnings.push(
      `no caller can set ${unsettable.join(', ')}, for want of a decorator. Add a class-validator one, such as @IsString() or @Allow(), or @Exclude() if that is meant.`,
    );
  }
  if (unchecked.length > 0) {
    warnings.push(
      `@ValidateNested() checks nothing in ${unchecked.join(', ')}, for want of a class. Add @Type(() => TheDto).`,
    );
  }
  return warnings;
}
