import { TransformationType, type ClassTransformOptions } from 'class-transformer';
import { cached } from '../json.js';
import { withNotes, type SchemaNode } from '../schema-node.js';
import { asStandardSchema, readStandardSchema } from '../standard-schema.js';
import type { Class, JsonObject } from '../types.js';
import { classReader } from './class-nodes.js';
import { fieldNode } from './field-node.js';
import { fieldsOfClass, isDecorated, type Field } from './fields.js';
import { isConditional, verdictOn } from './presence.js';
import {
  discriminatorOf,
  fixedType,
  TransformerView,
  typeMetadataOf,
  type TypeMetadata,
} from './transformer-metadata.js';
import { annotations } from './swagger-node.js';
import { isDtoClass, typeNode, type ClassReader } from './type-node.js';
import type { Column } from './typeorm-metadata.js';

/** Says whether a key of a class's objects stays out of results. */
export type Hides = (key: string) => boolean;

/** How classes read as results, under one `@SerializeOptions`. */
export class DtoOutput {
  private readonly transformer: TransformerView;

  private readonly readDto = classReader((target) => {
    const hides = this.hiddenBy(target);
    return fieldsOfClass(target)
      .filter((field) => field.decorated || !field.computed)
      .filter((field) => !hides?.(field.property) && field.swagger?.writeOnly !== true)
      .map((field) => ({
        name: this.transformer.wireName(target, field.property),
        required: this.isRequired(target, field),
        node: () => this.describe(target, field),
      }));
  });

  constructor(options: ClassTransformOptions | undefined) {
    this.transformer = new TransformerView(TransformationType.CLASS_TO_PLAIN, options);
  }

  readonly readClass: ClassReader = (target, tag) => {
    const standard = asStandardSchema(target);
    if (standard) return readStandardSchema(standard, 'output');
    // An id or a decimal: its fields are not what its JSON shows.
    if ('toJSON' in target.prototype && !isDecorated(target)) return undefined;
    const node = this.readDto(target, tag);
    // Only the serializer adds the tag, so an instance may come without it.
    if (node?.required && tag) node.required = node.required.filter((name) => name !== tag.property);
    return node;
  };

  /** What the serializer would leave out of an instance. */
  hiddenBy(target: Class): Hides | undefined {
    const exposure = this.transformer.exposure(target);
    return exposure.filters ? (property) => !exposure.admits(property) : undefined;
  }

  propertyOf(target: Class, wireName: string): string {
    return this.transformer.propertyOf(target, wireName);
  }

  /** The class whose exclusions the serializer would apply to a plain object in this property. */
  nestedClass(target: Class, property: string): Class | undefined {
    const type = fixedType(this.typeOf(target, property));
    return isDtoClass(type) ? type : undefined;
  }

  /** The same, if a plain object can stand as an instance of it: its JSON is then still its own fields. */
  plainClass(target: Class, property: string): Class | undefined {
    const type = this.nestedClass(target, property);
    const isOne = !discriminatorOf(this.typeOf(target, property));
    return type && isOne && !('toJSON' in type.prototype) ? type : undefined;
  }

  /** The fields that `@Exclude()` names one by one. */
  excludedBy(target: Class): string[] {
    return this.transformer.excluded(target);
  }

  /** The `@Expose()`d getters, which `JSON.stringify` would pass over. */
  exposedGetters(target: Class): string[] {
    const { always } = this.transformer.exposure(target);
    return fieldsOfClass(target)
      .filter(({ computed, property }) => computed && always.includes(property))
      .map(({ property }) => property);
  }

  private typeOf(target: Class, key: string): TypeMetadata | undefined {
    return typeMetadataOf(target, key) ?? typeMetadataOf(target, this.propertyOf(target, key));
  }

  private isTransformed(target: Class, { property }: Field): boolean {
    return this.transformer.transforms(target, property).length > 0;
  }

  /** A query may select any columns, and a getter or a transform may give nothing. */
  private isRequired(target: Class, field: Field): boolean {
    if (field.column || field.computed || this.isTransformed(target, field)) return false;
    if (field.swagger?.required === false) return false;
    const verdict = verdictOn(undefined, field, {});
    return verdict === 'unknown' ? field.swagger?.required === true : verdict === 'refused';
  }

  private describe(target: Class, field: Field): SchemaNode {
    const declared = fieldNode(field, this.readClass);
    const typed = field.column ? this.columnNode(field.column, declared) : declared;
    const told = annotations(field.swagger);
    const mayBeNull = field.column?.nullable ?? !this.isRequired(target, field);
    return withNotes(
      { ...typed, title: told.title, description: told.description ?? field.column?.comment },
      {
        property: field.property,
        relation: field.column?.relation,
        nullable: mayBeNull || field.swagger?.nullable === true || verdictOn(null, field, {}) === 'accepted',
        // Whether a transform has run depends on the app's interceptors, and what it gives is not known.
        loose: this.isTransformed(target, field) || isConditional(field) || typed.$notes?.lenient === true,
      },
    );
  }

  /** The driver decides what a column holds, whatever the property's type says. */
  private columnNode({ entity, types, many }: Column, declared: SchemaNode): SchemaNode {
    if (!entity && !types)
      return declared.$link || declared.type === 'array' || declared.enum
        ? withNotes(declared, { lenient: true })
        : {};
    const own = many ? [] : [declared.type ?? []].flat().filter((type) => type !== 'integer');
    const all = [...new Set([...(types ?? []), ...own])];
    const item = types
      ? { type: all.length > 1 ? all : all[0], enum: declared.enum }
      : typeNode(entity, this.readClass);
    return many ? { type: 'array', items: item } : item;
  }
}

const outputs = new Map<string, DtoOutput>();

export function dtoOutput(options: JsonObject | undefined): DtoOutput {
  return cached(outputs, JSON.stringify(options ?? {}), () => new DtoOutput(options));
}
