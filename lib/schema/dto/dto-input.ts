import { TransformationType, type ClassTransformOptions } from 'class-transformer';
import type { ValidatorOptions } from 'class-validator';
import { isRecord } from '../../values.js';
import { cached } from '../json.js';
import { sentences, withNotes, type Notes, type SchemaNode } from '../schema-node.js';
import { asStandardSchema, readStandardSchema } from '../standard-schema.js';
import type { ArgumentSource, Class, PipeSettings } from '../types.js';
import { classReader } from './class-nodes.js';
import { classesOf, fieldNode } from './field-node.js';
import { fieldsOfClass, type Field } from './fields.js';
import { isConditional, verdictOn } from './presence.js';
import { annotations } from './swagger-node.js';
import { fixedType, TransformerView } from './transformer-metadata.js';
import type { ClassReader } from './type-node.js';

export const isUrlSource = (source: ArgumentSource): boolean => source === 'query' || source === 'param';

/** Notes on a value, and on each of its items if it is a list. */
export function noteDeep(node: SchemaNode, notes: Notes): SchemaNode {
  const noted = withNotes(node, notes);
  return isRecord(node.items) ? { ...noted, items: noteDeep(node.items, notes) } : noted;
}

/** How DTOs read as arguments from one source, under one pipe's options. */
export class DtoInput {
  readonly validatorOptions: ValidatorOptions;
  readonly transformer: TransformerView;
  readonly fromUrl: boolean;
  private unlisted: DtoInput | undefined;
  private readonly accepted = new WeakMap<Class, Field[]>();
  private readonly fieldNodes = new WeakMap<Field, SchemaNode>();
  private readonly readDto = classReader((target) =>
    this.acceptedFields(target).map((field) => ({
      name: this.transformer.wireName(target, field.property),
      required: this.isRequired(target, field),
      node: () => this.nodeOf(target, field),
    })),
  );

  constructor(
    readonly source: ArgumentSource,
    readonly pipe: PipeSettings | undefined,
  ) {
    this.fromUrl = isUrlSource(source);
    this.validatorOptions = pipe?.validatorOptions ?? { forbidUnknownValues: false };
    // With no pipe to agree with, a missing `@Expose`d field keeps its default.
    const options: ClassTransformOptions | undefined = pipe
      ? pipe.transformOptions
      : { exposeUnsetFields: false };
    this.transformer = new TransformerView(TransformationType.PLAIN_TO_CLASS, options);
  }

  readonly readClass: ClassReader = (target, tag) => {
    const standard = asStandardSchema(target);
    return standard ? readStandardSchema(standard, 'input') : this.readDto(target, tag);
  };

  fields(target: Class): Field[] {
    return fieldsOfClass(target, this.validatorOptions);
  }

  /** The fields that a caller can set and that then reach the method. */
  acceptedFields(target: Class): Field[] {
    return cached(this.accepted, target, () => {
      const exposure = this.transformer.exposure(target);
      return this.fields(target).filter(
        (field) =>
          !this.isDropped(field) &&
          !field.computed &&
          (field.whitelisted || field.swagger?.readOnly !== true) &&
          exposure.admits(this.transformer.wireName(target, field.property)),
      );
    });
  }

  /** Whether the field lacks the decorator that would let it through. */
  isDropped(field: Field): boolean {
    return this.validatorOptions.whitelist ? !field.whitelisted : !field.decorated;
  }

  nodeOf(target: Class, field: Field): SchemaNode {
    return cached(this.fieldNodes, field, () => this.describe(target, field));
  }

  /** class-transformer writes `undefined` over the default of a missing `@Expose`d field, unless told not to. */
  private hasDefault(target: Class, { initial, property }: Field): boolean {
    if (initial === undefined) return false;
    const { exposeUnsetFields, exposeDefaultValues } = this.transformer.options;
    return !exposeUnsetFields || exposeDefaultValues === true || !this.isAlwaysVisited(target, property);
  }

  private isAlwaysVisited(target: Class, property: string): boolean {
    return this.transformer.exposure(target).always.includes(this.transformer.wireName(target, property));
  }

  private isRequired(target: Class, field: Field): boolean {
    if (this.hasDefault(target, field)) return false;
    // A transform that runs on a missing field may be what supplies it.
    if (
      this.transformer.transforms(target, field.property).length > 0 &&
      this.isAlwaysVisited(target, field.property)
    ) {
      return false;
    }
    const verdict = verdictOn(undefined, field, this.validatorOptions);
    if (verdict !== 'unknown') return verdict === 'refused';
    return field.swagger?.required === true && field.swagger.default === undefined;
  }

  /** `whitelist` reaches only as far as `@ValidateNested` does. */
  private withoutWhitelist(): DtoInput {
    const { source, pipe } = this;
    if (!pipe?.validatorOptions.whitelist) return this;
    return (this.unlisted ??= dtoInput(source, {
      ...pipe,
      validatorOptions: { ...pipe.validatorOptions, whitelist: false },
    }));
  }

  private describe(target: Class, field: Field): SchemaNode {
    const typed = fieldNode(field, field.rules.nested ? this.readClass : this.withoutWhitelist().readClass);
    const told = annotations(field.swagger);
    const hasDefault = this.hasDefault(target, field) && field.initial !== null;
    const initial = hasDefault ? field.constant() : field.swagger?.default;
    const conditional = isConditional(field);
    // Without `@ValidateNested`, the rules of a nested class are never run.
    const unchecked =
      !field.rules.nested &&
      classesOf(field).some((nested) => this.fields(nested).some(({ whitelisted }) => whitelisted));
    const loose = conditional || unchecked;
    const toldDefault = (field.swagger?.default ?? null) !== null && field.swagger?.nullable !== true;
    const nullIsAbsent = this.fromUrl || hasDefault || toldDefault;
    const onNull = verdictOn(null, field, this.validatorOptions);
    const converts =
      this.transformer.options.enableImplicitConversion === true || fixedType(field.type) === String;

    const node = noteDeep(typed, {
      scalarsAreText: this.fromUrl || converts,
      ...((loose || this.transformer.transforms(target, field.property).length > 0) && { lenient: true }),
    });
    const header = field.swagger?.['x-mcp-header'];
    const mayBeNull =
      onNull === 'unknown'
        ? field.swagger?.nullable === true || !this.isRequired(target, field)
        : onNull === 'accepted';
    // A header's schema must be one plain type.
    Object.assign(node.$notes as Notes, {
      loose: loose && !header,
      nullIsAbsent: nullIsAbsent || Boolean(header),
      nullable: mayBeNull && !nullIsAbsent && !header,
    });
    return Object.assign(node, told, {
      description: sentences(
        told.description,
        typed.description,
        conditional && 'Its rules apply only in some cases',
      ),
      default: typeof initial === 'function' ? undefined : initial,
      'x-mcp-header': header,
    });
  }
}

const inputs = new Map<string, DtoInput>();

/** Parameters under equal options share one reading, and so one plan per class. */
export function dtoInput(source: ArgumentSource, pipe: PipeSettings | undefined): DtoInput {
  if (pipe?.transformOptions?.targetMaps) return new DtoInput(source, pipe);
  // The pipe counts the keys of its options, so an undefined one matters.
  const key = JSON.stringify([source, pipe, Object.keys(pipe?.validatorOptions ?? {})]);
  return cached(inputs, key, () => new DtoInput(source, pipe));
}
