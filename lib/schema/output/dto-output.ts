import { type ClassTransformOptions, TransformationType } from 'class-transformer';
import { cached } from '../../utils/values.js';
import { classReader } from '../dto/class-nodes.js';
import { fieldNode } from '../dto/field-node.js';
import { type Field, fieldsOfClass, isDecorated } from '../dto/fields.js';
import { isConditional, verdictOn } from '../dto/presence.js';
import { annotations } from '../dto/swagger-node.js';
import {
  type Apply,
  discriminatorOf,
  fixedType,
  TransformerView,
  type TypeMetadata,
  typeMetadataOf,
} from '../dto/transformer-metadata.js';
import { type ClassReader, isDtoClass, typeNode } from '../dto/type-node.js';
import type { Column } from '../dto/typeorm-metadata.js';
import { typeKeyword } from '../model/json.js';
import { type SchemaNode, withNotes } from '../model/schema-node.js';
import { asStandardSchema, readStandardSchema } from '../model/standard-schema.js';
import type { Class, JsonObject } from '../model/types.js';

/** Says whether a key of a class's objects stays out of results. */
type Hides = (key: string) => boolean;

/** No column is required, since a query may select any. Nor is a getter, which may return undefined. */
function isRequired(field: Field): boolean {
  if (field.column || field.computed || field.swagger?.required === false) return false;
  const verdict = verdictOn(undefined, field, {});
  return verdict === 'unknown' ? field.swagger?.required === true : verdict === 'refused';
}

/** Describes DTOs and entities as they are serialized, under one `@SerializeOptions`. */
export class DtoOutput {
  private readonly transformer: TransformerView;
  private readonly inputTransformer: TransformerView;

  private readonly readDto = classReader((target) => {
    const hides = this.hiddenBy(target);
    const isShown = ({ property, decorated, computed, swagger }: Field): boolean =>
      (decorated || !computed) && swagger?.writeOnly !== true && !hides?.(property);
    return fieldsOfClass(target)
      .filter(isShown)
      .map((field) => {
        const { property, hasTransformer } = field;
        const transformed = hasTransformer && this.transformer.transforms(target, property).length > 0;
        const required = !transformed && isRequired(field);
        const name = hasTransformer ? this.transformer.wireName(target, property) : property;
        return { name, required, node: () => this.describe(field, required, transformed) };
      });
  });

  constructor(options: ClassTransformOptions | undefined) {
    this.transformer = new TransformerView(TransformationType.CLASS_TO_PLAIN, options);
    this.inputTransformer = new TransformerView(TransformationType.PLAIN_TO_CLASS, options);
  }

  readonly readClass: ClassReader = (target, tag) => {
    const standard = asStandardSchema(target);
    if (standard) return readStandardSchema(standard, 'output');
    // A class such as an id or a decimal, whose JSON does not show its fields.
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

  /** The `@Transform`s that are `toPlainOnly`, such as a mask. Any other may have been written for input. */
  outputTransform(target: Class, key: string): Apply | undefined {
    const forInput = this.inputTransformer.transforms(target, key);
    const transforms = this.transformer.transforms(target, key).filter((one) => !forInput.includes(one));
    return this.transformer.chain(transforms, key);
  }

  propertyOf(target: Class, wireName: string): string {
    return this.transformer.propertyOf(target, wireName);
  }

  /** The class whose exclusions the serializer would apply to a plain object in this property. */
  nestedClass(target: Class, property: string): Class | undefined {
    const type = fixedType(this.typeOf(target, property));
    return isDtoClass(type) ? type : undefined;
  }

  /** `nestedClass`, unless its `toJSON` or a discriminator would change a plain object's JSON. */
  plainClass(target: Class, property: string): Class | undefined {
    const type = this.nestedClass(target, property);
    const isOne = !discriminatorOf(this.typeOf(target, property));
    return type && isOne && !('toJSON' in type.prototype) ? type : undefined;
  }

  /** The fields that `@Exclude()` names one by one. */
  excludedBy(target: Class): string[] {
    return this.transformer.excluded(target);
  }

  /** The `@Expose()`d getters, which `JSON.stringify` would skip. */
  exposedGetters(target: Class): string[] {
    const { always } = this.transformer.exposure(target);
    return fieldsOfClass(target)
      .filter(({ computed, property }) => computed && always.includes(property))
      .map(({ property }) => property);
  }

  private typeOf(target: Class, key: string): TypeMetadata | undefined {
    return typeMetadataOf(target, key) ?? typeMetadataOf(target, this.propertyOf(target, key));
  }

  private describe(field: Field, required: boolean, transformed: boolean): SchemaNode {
    const { column, swagger } = field;
    const declared = fieldNode(field, this.readClass);
    const typed = column ? this.columnNode(column, declared) : declared;
    const mayBeNull = column?.nullable ?? !required;
    const node = withNotes(typed, {
      property: field.property,
      relation: column?.relation,
      nullable: mayBeNull || swagger?.nullable === true || verdictOn(null, field, {}) === 'accepted',
      // Whether a transform has run depends on the app's interceptors, and what it gives is not known.
      loose: transformed || isConditional(field) || typed.$notes?.lenient === true,
    });
    const documented = swagger && annotations(swagger);
    node.title = documented?.title;
    node.description = documented?.description ?? field.written?.description ?? column?.comment;
    return node;
  }

  /** The driver decides the type of a column's value, whatever the property's type says. */
  private columnNode({ entity, types, many }: Column, declared: SchemaNode): SchemaNode {
    if (!entity && !types)
      return declared.$link || declared.type === 'array' || declared.enum
        ? withNotes(declared, { lenient: true })
        : {};
    const own = many ? [] : [declared.type ?? []].flat().filter((type) => type !== 'integer');
    const all = [...new Set([...(types ?? []), ...own])];
    const item = types ? { type: typeKeyword(all), enum: declared.enum } : typeNode(entity, this.readClass);
    return many ? { type: 'array', items: item } : item;
  }
}

const outputs = new Map<string, DtoOutput>();

export function dtoOutput(options: JsonObject | undefined): DtoOutput {
  return cached(outputs, JSON.stringify(options ?? {}), () => new DtoOutput(options));
}
