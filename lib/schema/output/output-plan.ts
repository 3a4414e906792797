import { dtoOutput, type DtoOutput } from './dto-output.js';
import { isDtoClass, typeNode } from '../dto/type-node.js';
import { fieldsOfClass, isDecorated } from '../dto/fields.js';
import { flatObject } from '../model/flat-object.js';
import { isPlainRecord, isRecord } from '../../utils/values.js';
import { ARRAY, attempt, cached, NULL } from '../model/json.js';
import { ProjectionCache } from './projection-cache.js';
import { link } from '../model/link.js';
import { Projection } from './projection.js';
import { promisedTypes } from './promised-types.js';
import { publish } from '../model/publish.js';
import { alternatives, type SchemaNode } from '../model/schema-node.js';
import { ANY_SHAPE, kindsOf, shapeOf, type Shape } from '../model/shape.js';
import { asStandardSchema, assertSchema, readStandardSchema } from '../model/standard-schema.js';
import type {
  Checked,
  DeclaredSchema,
  ShapedResult,
  JsonSchema,
  ObjectSchema,
  OutputOptions,
  OutputPlan,
} from '../model/types.js';

const lists = new WeakMap<SchemaNode, SchemaNode>();

/** Always the same node for one item, so that tools share what is worked out from it. */
const listOf = (item: SchemaNode): SchemaNode =>
  cached(lists, item, () => ({ type: 'array', items: { $link: item } }));

function read(declared: unknown, output: DtoOutput): SchemaNode {
  if (Array.isArray(declared)) return listOf(read(declared[0], output));
  assertSchema(declared);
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

interface Promised {
  /** What the method's value is held to. */
  value: SchemaNode;
  /** The same, as clients receive it. */
  advertised: SchemaNode;
  schema: ObjectSchema;
  isList: boolean;
}

const promises = new WeakMap<SchemaNode, Promised>();

function advertise(value: SchemaNode): Promised {
  const isList = alternatives(value).every(
    (variant) => (kindsOf(variant) & ~NULL) === ARRAY || variant.type === 'null',
  );
  const advertised = isList
    ? { type: 'object', properties: { items: value }, required: ['items'] }
    : flatObject(value);
  if (advertised) return { value, advertised, schema: publish(advertised, false), isList };
  throw new Error(
    'it must describe an object or a list. Return the value in an object, or leave `output` out.',
  );
}

function promise(declared: unknown, output: DtoOutput, { isSecret, inferred }: OutputOptions): Promised {
  return cached(promises, promisedTypes(read(declared, output), isSecret, inferred === true), advertise);
}

/** Whether all that an object held lay under names that its class has never heard of, as in an envelope. */
function isEnvelope({ owner, others }: Shape, value: unknown, json: unknown): boolean {
  if (others || !isRecord(json) || Object.keys(json).length > 0 || !isPlainRecord(value)) return false;
  const known = owner ? fieldsOfClass(owner).map(({ property }) => property) : [];
  return Object.entries(value).some(
    ([name, held]) => typeof held === 'object' && held !== null && !known.includes(name),
  );
}

/** Whether a type that was only found says enough to be advertised. */
function isTelling(declared: unknown): boolean {
  const [item] = [declared].flat();
  if (typeof item !== 'function' || asStandardSchema(item)) return true;
  return isDtoClass(item) && isDecorated(item);
}

function tryPromise(declared: unknown, output: DtoOutput, options: OutputOptions): Promised | undefined {
  if (declared === undefined) return undefined;
  if (options.inferred)
    return isTelling(declared) ? attempt(() => promise(declared, output, options)) : undefined;
  try {
    return promise(declared, output, options);
  } catch (cause) {
    throw new Error(`output: ${(cause as Error).message}`, { cause });
  }
}

function resultOf(json: unknown): Checked<ShapedResult> {
  if (json === undefined) return { ok: true, value: { kind: 'nothing', json: '' } };
  const kind = typeof json === 'object' && json !== null ? 'object' : 'scalar';
  return { ok: true, value: { kind, json: JSON.stringify(Array.isArray(json) ? { items: json } : json) } };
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
  const promised = tryPromise(declared, output, options);
  const inferred = options.inferred === true;
  let layouts: ProjectionCache | undefined;
  const newProjection = (): Projection =>
    new Projection((layouts ??= new ProjectionCache(output, options.isSecret, inferred)));
  if (!promised) return { shape: (value) => resultOf(newProjection().project(ANY_SHAPE, value)) };

  const { schema } = promised;
  const mayHoldItems = !Object.hasOwn(schema.properties, 'items');
  return {
    schema,
    shape(value) {
      const isWrapped = promised.isList && isRecord(value) && Object.hasOwn(value, 'items');
      // `@SerializeOptions({ type })` and `Promise<T>` do not say that there are many. The schema allows `items`.
      const isUnannouncedList = inferred && mayHoldItems && Array.isArray(value);
      const shape = shapeOf(
        isWrapped ? promised.advertised : isUnannouncedList ? listOf(promised.value) : promised.value,
      );
      const projection = newProjection();
      const json = projection.project(shape, value);
      const isContainer = typeof json === 'object' && json !== null;
      if (!isContainer) projection.add(promised.isList ? 'must be an array' : 'must be an object');
      else if (!inferred && isEnvelope(shape, value, json)) projection.add('has none of the declared fields');
      return projection.problems.length > 0 ? { ok: false, problems: projection.problems } : resultOf(json);
    },
  };
}
