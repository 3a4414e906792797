// What can be known of a pipe without running it.
import * as nest from '@nestjs/common';
import type { Enhancer } from '../nest/enhancers.js';
import { isDtoClass } from '../schema/dto/type-node.js';
import type {
  ArgumentDescriptor,
  Class,
  DeclaredSchema,
  JsonObject,
  PipeSettings,
} from '../schema/model/types.js';

export type Pipe = Enhancer<nest.PipeTransform>;
/** Nest 11 has no `schema`. */
export type PipeMetadata = Pick<nest.ArgumentMetadata, 'type' | 'data'> & {
  metatype?: unknown;
  schema?: DeclaredSchema;
};

/** What a `ValidationPipe` keeps of its options. */
interface HeldSettings {
  isTransformEnabled: boolean;
  validatorOptions: JsonObject;
  transformOptions?: JsonObject;
  validateCustomDecorators: boolean;
  expectedType?: Function;
}

const STOCK_METHODS = Object.getOwnPropertyNames(nest.ValidationPipe.prototype).filter(
  (name) => name !== 'constructor',
);

const settingsOf = (pipe: Pipe): HeldSettings => pipe.instance as unknown as HeldSettings;

const isStandard = (held: unknown): held is DeclaredSchema =>
  Object(held) === held && ('~standard' in (held as object) || (isDtoClass(held) && 'schema' in held));

/** A class that class-validator judges, unlike a `nestjs-zod` DTO. */
export function isValidatorClass(declared: unknown): declared is Class {
  return isDtoClass(declared) && !isStandard(declared);
}

/** By name, for classes of a package or of a release of Nest that the app may not have. */
function descendsFrom(type: Function | null | undefined, name: string): boolean {
  return type ? type.name === name || descendsFrom(Object.getPrototypeOf(type) as Function, name) : false;
}

/** Nest's `ValidationPipe`, or a subclass that only sets its options. */
export function isStock({ instance }: Pipe): boolean {
  return (
    instance instanceof nest.ValidationPipe &&
    STOCK_METHODS.every(
      (name) => Reflect.get(instance, name) === Reflect.get(nest.ValidationPipe.prototype, name),
    )
  );
}

/** The options under which a DTO is read: those of the last stock pipe, or else of a subclass. */
export function validationSettings(pipes: Pipe[]): (PipeSettings & { expectedType?: Function }) | undefined {
  const pipe =
    pipes.findLast(isStock) ?? pipes.findLast(({ instance }) => instance instanceof nest.ValidationPipe);
  if (!pipe) return undefined;
  const {
    isTransformEnabled: transform,
    validatorOptions,
    transformOptions,
    expectedType,
  } = settingsOf(pipe);
  return { transform, validatorOptions, transformOptions, expectedType };
}

/** The schema that a pipe was built with, as in `new ZodValidationPipe(schema)`. */
export function heldSchema({ instance }: Pipe): DeclaredSchema | undefined {
  const { schema, schemaOrDto } = (instance ?? {}) as JsonObject;
  return [schema, schemaOrDto].find(isStandard);
}

const validatedClass = (pipe: Pipe, metadata: PipeMetadata): unknown =>
  (pipe.instance && settingsOf(pipe).expectedType) ?? metadata.metatype;

/** Whether it is a stock pipe that would hand this parameter's value on as it came. */
export function isIdle(pipe: Pipe, metadata: PipeMetadata): boolean {
  if (!isStock(pipe)) return false;
  const { validateCustomDecorators, isTransformEnabled } = settingsOf(pipe);
  if (metadata.type === 'custom' && !validateCustomDecorators) return true;
  // It takes the `Function` that `import type` leaves for a class, and a whitelist then strips every field.
  if (isValidatorClass(validatedClass(pipe, metadata)) || metadata.metatype === Function) return false;
  return !(isTransformEnabled && metadata.data && (metadata.type === 'query' || metadata.type === 'param'));
}

/** Whether the pipe is known to judge this parameter by `declared`. */
export function validatesBy(
  pipe: Pipe,
  declared: ArgumentDescriptor['declared'],
  metadata: PipeMetadata,
): boolean {
  const { type, instance } = pipe;
  if (Array.isArray(declared)) {
    const items = instance instanceof nest.ParseArrayPipe && Reflect.get(instance, 'options')?.items;
    return isValidatorClass(items) && items === declared[0];
  }
  if (isValidatorClass(declared)) {
    const isValidationPipe = type === nest.ValidationPipe || type?.prototype instanceof nest.ValidationPipe;
    return isValidationPipe && validatedClass(pipe, metadata) === declared;
  }
  const held = heldSchema(pipe);
  if (held) return held === declared;
  if (descendsFrom(type, 'StandardSchemaValidationPipe')) return metadata.schema === declared;
  // The pipe of `nestjs-zod` has this field even when it was given no schema.
  return (
    instance !== undefined &&
    'schemaOrDto' in instance &&
    isStandard(declared) &&
    metadata.metatype === declared
  );
}
