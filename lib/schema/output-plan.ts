import { dtoOutput, type DtoOutput } from './dto/dto-output.js';
import { isDtoClass, typeNode } from './dto/field-node.js';
import { flatObject } from './flat-object.js';
import { ARRAY, attempt, isRecord, mapValues, NULL } from './json.js';
import { link } from './link.js';
import { Projection, Projector } from './projection.js';
import { promisedTypes } from './promised-types.js';
import { publish } from './publish.js';
import { alternatives, flatten, withNotes, type SchemaNode } from './schema-node.js';
import { ANY_SHAPE, kindsOf, shapeOf, type Shape } from './shape.js';
import { asStandardSchema, readStandardSchema } from './standard-schema.js';
import type { DeclaredSchema, JsonSchema, OutputOptions, OutputPlan } from './types.js';

function read(declared: unknown, output: DtoOutput): SchemaNode {
  if (Array.isArray(declared)) return { type: 'array', items: { $link: read(declared[0], output) } };
  if (typeof declared !== 'function' && !isRecord(declared)) {
    throw new Error(
      'it is not a class, a Standard Schema or a JSON Schema. If it is imported, look for a circular import.',
    );
  }
  const standard = asStandardSchema(declared);
  if (standard) return readStandardSchema(standard, 'output');
  if (typeof declared !== 'function') return link(declared as JsonSchema);
  if (!isDtoClass(declared)) return typeNode(declared, output.readClass);
  const node = output.readClass(declared);
  if (node) return node;
  throw new Error(
    `${declared.name} has no fields that can be read. Decorate them, with @Expose(), @ApiProperty() or a validator.`,
  );
}

/** An object whose fields are only what is usual: none is required, and each may hold anything else. */
function asGuess(node: SchemaNode): SchemaNode {
  const flat = flatten(node);
  if (isRecord(flat.items)) return { ...flat, items: asGuess(flat.items) };
  const object = flatObject(flat);
  if (!object) return flat;
  const properties = mapValues(object.properties ?? {}, (field) => withNotes(field, { loose: true }));
  return { ...object, properties, required: undefined, additionalProperties: undefined };
}

interface Promised {
  /** What the method's value is held to. */
  value: SchemaNode;
  /** The same, as clients receive it. */
  advertised: SchemaNode;
}

function promise(declared: unknown, output: DtoOutput, { isSecret, inferred }: OutputOptions): Promised {
  const node = promisedTypes(read(declared, output), isSecret);
  const value = inferred ? asGuess(node) : node;
  if (
    alternatives(value).every((variant) => (kindsOf(variant) & ~NULL) === ARRAY || variant.type === 'null')
  ) {
    return {
      value,
      advertised: { type: 'object', properties: { items: value }, required: inferred ? [] : ['items'] },
    };
  }
  const advertised = flatObject(value);
  if (advertised) return { value, advertised };
  throw new Error(
    'it must describe an object or a list. Return the value in an object, or leave `output` out.',
  );
}

/** Whether an object had fields and kept none, as when an interceptor has wrapped what was declared. */
function lostEverything(shape: Shape, value: unknown, json: unknown): boolean {
  if (shape.others || shape.fields.size === 0 || !isRecord(json) || Object.keys(json).length > 0)
    return false;
  return isRecord(value) && Object.values(value).some((field) => typeof field === 'object' && field !== null);
}

/**
 * Plans what a tool advertises and how its results are shaped. Throws on an `output` that cannot be read.
 *
 * @example planOutput([CarDto], { isSecret: secretTest([], []) }).shape(cars)
 */
export function planOutput(
  declared: DeclaredSchema | [DeclaredSchema] | undefined,
  options: OutputOptions,
): OutputPlan {
  const output = dtoOutput(options.serializeOptions);
  const inferred = options.inferred === true;
  let promised: Promised | undefined;
  try {
    if (declared !== undefined)
      promised = inferred
        ? attempt(() => promise(declared, output, options))
        : promise(declared, output, options);
  } catch (cause) {
    throw new Error(`output: ${(cause as Error).message}`, { cause });
  }
  const projector = new Projector(output, options.isSecret, inferred);
  const isList = promised !== undefined && promised.advertised.properties?.items === promised.value;

  return {
    schema: promised && publish(promised.advertised, false),
    shape(value) {
      const shape = promised ? shapeOf(promised.value) : ANY_SHAPE;
      const projection = new Projection(projector);
      const json = projection.project(shape, value, false, '');
      const isContainer = typeof json === 'object' && json !== null;
      let result = Array.isArray(json) ? { items: json } : json;

      if (promised && inferred) {
        // A guess never fails a call, and clients refuse an answer that breaks it, so such a value is set apart.
        const fits =
          isContainer &&
          !(projection.problems.length > 0 && (isList ? Object.hasOwn(result as object, 'items') : false));
        if (!fits) result = { result: json };
      } else if (promised) {
        if (!isContainer) projection.add(isList ? 'must be an array' : 'must be an object');
        else if (lostEverything(shape, value, json)) projection.add('has none of the declared fields');
        if (projection.problems.length > 0) return { ok: false, problems: projection.problems };
      }
      const kind = result === undefined ? 'nothing' : isRecord(result) ? 'object' : 'scalar';
      return { ok: true, value: { kind, json: result === undefined ? '' : JSON.stringify(result) } };
    },
  };
}
