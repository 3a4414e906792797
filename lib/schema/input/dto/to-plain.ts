import { TransformationType } from 'class-transformer';
import { cached, isPlainRecord, isRecord } from '../../../utils/values.js';
import { fieldsOfClass } from '../../dto/fields.js';
import {
  type Apply,
  discriminatorOf,
  type Exposure,
  TransformerView,
  type TypeMetadata,
  typeMetadataOf,
  Untyped,
} from '../../dto/transformer-metadata.js';
import type { Class, JsonObject } from '../../model/types.js';
import { isPrimitiveType, toPrimitive } from '../scalars.js';

interface Step {
  name: string;
  metadata: TypeMetadata | undefined;
  apply: Apply | undefined;
}

interface ClassPlan {
  exposure: Exposure;
  steps: Map<string, Step | null>;
}

/**
 * `instanceToPlain`, whose result a `ValidationPipe` with options but no `transform` gives the method. With
 * class-transformer's own, validating a list of 200 DTOs takes five times as long.
 */
export function plainMaker(options: JsonObject | undefined): (instance: unknown) => unknown {
  const view = new TransformerView(TransformationType.CLASS_TO_PLAIN, options);
  if (view.options.targetMaps) return (instance) => view.delegate(instance, undefined);
  const plans = new WeakMap<Class, ClassPlan>();

  const stepOf = (target: Class, exposure: Exposure, key: string): Step | null => {
    if (key === '__proto__' || key === 'constructor' || !exposure.admits(key)) return null;
    const apply = view.chain(view.transforms(target, key), key);
    return { name: view.wireName(target, key), metadata: typeMetadataOf(target, key), apply };
  };

  const planOf = (target: Class): ClassPlan => {
    const exposure = view.exposure(target);
    const keys = fieldsOfClass(target).map(({ property }) => property);
    return { exposure, steps: new Map(keys.map((key) => [key, stepOf(target, exposure, key)])) };
  };

  const convertField = (step: Step, source: JsonObject, key: string, plain: JsonObject): unknown => {
    const held = source[key];
    const changed = step.apply ? step.apply(held, source) : held;
    const value: unknown = changed === held && typeof held === 'function' ? held.call(source) : changed;
    const { metadata } = step;
    if (!metadata) return typeof value === 'object' ? convert(value, undefined) : value;
    const discriminator = discriminatorOf(metadata);
    if (!discriminator) {
      return convert(
        value,
        metadata.typeFunction?.({ newObject: plain, object: source, property: key }) ??
          metadata.reflectedType,
      );
    }
    const tagged = (item: unknown): unknown => {
      const variant =
        isRecord(item) && discriminator.subTypes.find(({ value }) => value === item.constructor);
      if (variant) item[discriminator.property] = variant.name;
      return convert(item, undefined);
    };
    return Array.isArray(value) ? value.map(tagged) : tagged(value);
  };

  const convert = (value: unknown, type: unknown): unknown => {
    if (value === null || value === undefined) return value;
    if (Array.isArray(value)) return value.map((item) => convert(item, type));
    if (value instanceof Set) return convert([...value], type);
    if (value instanceof Map)
      return Object.fromEntries([...value].map(([key, item]) => [key, convert(item, type)]));
    if (isPrimitiveType(type)) return toPrimitive(value, type);
    if (typeof value !== 'object') return value;
    if (value instanceof Date || value instanceof Promise || ArrayBuffer.isView(value))
      return view.delegate(value, type);

    const source = value as JsonObject;
    const target = (type ?? (isPlainRecord(value) ? Untyped : value.constructor)) as Class;
    const { exposure, steps } = cached(plans, target, planOf);
    const plain: JsonObject = {};
    const keys = Object.keys(source);
    for (const key of exposure.always.length > 0 ? new Set([...keys, ...exposure.always]) : keys) {
      let step = steps.get(key);
      if (step === undefined) step = stepOf(target, exposure, key);
      if (step === null) continue;
      const converted = convertField(step, source, key, plain);
      if (converted !== undefined || view.options.exposeUnsetFields) plain[step.name] = converted;
    }
    return plain;
  };

  return (instance) => convert(instance, undefined);
}
