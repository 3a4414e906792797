// Swagger's `$ref` names a class. The names come from decorators, so this table is global to the process.
import { getMetadataStorage } from 'class-validator';
import { isPlainRecord } from '../../utils/values.js';
import type { Class } from '../model/types.js';
import { metadataOf } from './reflection.js';

const models = new Map<string, Class>();

function schemaName(model: Class): string {
  const renamed = Reflect.getOwnMetadata('swagger/apiSchema', model) as { name?: string }[] | undefined;
  return renamed?.at(-1)?.name ?? model.name;
}

/** Notes the `@ApiExtraModels` of a controller, a method or a DTO. */
export function noteExtraModels(holder: object): void {
  for (const model of (metadataOf('swagger/apiExtraModels', holder) ?? []) as unknown[])
    if (typeof model === 'function') models.set(schemaName(model as Class), model as Class);
}

/** A model that only `createDocument()` is given, or that another route uses, can still be found by its validators. */
function validatedClassNamed(name: string): Class | undefined {
  const { validationMetadatas } = getMetadataStorage() as unknown as {
    validationMetadatas: Map<Class, unknown>;
  };
  const named = [...validationMetadatas.keys()].filter((model) => schemaName(model) === name);
  return named.length === 1 ? named[0] : undefined;
}

/** The class that a `$ref` from `getSchemaPath()` or `refs()` stands for. */
export function modelOfRef(ref: unknown): Class | undefined {
  if (typeof ref !== 'string') return undefined;
  const name = ref.slice(ref.lastIndexOf('/') + 1);
  return models.get(name) ?? validatedClassNamed(name);
}

function refsIn(options: unknown): string[] {
  if (Array.isArray(options)) return options.flatMap(refsIn);
  if (!isPlainRecord(options)) return [];
  const { $ref, items, properties, additionalProperties, oneOf, anyOf, allOf, schema } = options;
  const fields = isPlainRecord(properties) ? Object.values(properties) : [];
  const inner = refsIn([items, fields, additionalProperties, oneOf, anyOf, allOf, schema]);
  return typeof $ref === 'string' ? [$ref, ...inner] : inner;
}

/** A warning for the references in a decorator's options that lead to no known class. */
export function unknownModelWarnings(place: string, options: unknown): string[] {
  const unknown = refsIn(options).filter((ref) => !modelOfRef(ref));
  if (unknown.length === 0) return [];
  return [
    `${place} takes any value where it refers to ${unknown.join(', ')}. Name each class in @ApiExtraModels().`,
  ];
}
