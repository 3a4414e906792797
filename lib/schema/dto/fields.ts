import { isDeepStrictEqual } from 'node:util';
import type { ValidatorOptions } from 'class-validator';
import { attempt, cached, isPlainRecord } from '../json.js';
import type { Class, JsonObject } from '../types.js';
import { noRules, rulesOf, type PropertyRules } from './rules.js';
import { isComputed, lineage, metadataOf } from './reflection.js';
import { swaggerProperties } from './swagger-metadata.js';
import { transformedProperties, typeMetadataOf, type TypeMetadata } from './transformer-metadata.js';
import { typeormColumns, type Column } from './typeorm-metadata.js';

/** All that is known of one property of a class, from every library that decorates it. */
export interface Field {
  property: string;
  /** Whether any library knows of it, rather than only an instance showing it. */
  decorated: boolean;
  /** Whether class-validator's `whitelist` keeps it. */
  whitelisted: boolean;
  /** Whether it has rules, but none in the groups that apply. */
  ofOtherGroups: boolean;
  rules: PropertyRules;
  /** The type that the compiler recorded. */
  designType: unknown;
  type?: TypeMetadata;
  swagger?: JsonObject;
  column?: Column;
  /** What a new instance holds. */
  initial: unknown;
  /** The same, if it is JSON and alike in every instance. */
  constant(): unknown;
  /** A function, or a getter with no setter. */
  computed: boolean;
}

function isJson(value: unknown): boolean {
  if (typeof value !== 'object') return /^(string|boolean)$/.test(typeof value) || Number.isFinite(value);
  return (
    value === null || ((Array.isArray(value) || isPlainRecord(value)) && Object.values(value).every(isJson))
  );
}

function readFields(target: Class, options: ValidatorOptions): Field[] {
  const create = (): JsonObject =>
    attempt(() => ({ ...new (target as unknown as new () => object)() })) ?? {};
  const instance = create();
  let twin: JsonObject | undefined;
  const rules = rulesOf(target, options);
  const inAnyGroup = options.groups?.length || options.strictGroups ? rulesOf(target, {}) : rules;
  const swagger = swaggerProperties(target);
  const columns = typeormColumns(target);
  const decorated = new Set([
    ...swagger.keys(),
    ...inAnyGroup.keys(),
    ...columns.keys(),
    ...transformedProperties(target),
  ]);

  return [...new Set([...Object.keys(instance), ...decorated])].map((property) => {
    const initial = Object.hasOwn(instance, property) ? instance[property] : undefined;
    const isConstant = (): boolean =>
      attempt(() => isJson(initial)) === true && isDeepStrictEqual(initial, (twin ??= create())[property]);
    return {
      property,
      decorated: decorated.has(property),
      whitelisted: rules.has(property),
      ofOtherGroups: !rules.has(property) && inAnyGroup.has(property),
      rules: rules.get(property) ?? noRules(),
      designType: metadataOf('design:type', target.prototype as object, property),
      type: typeMetadataOf(target, property),
      swagger: swagger.get(property),
      column: columns.get(property),
      initial,
      constant: () => (isConstant() ? initial : undefined),
      computed: typeof initial === 'function' || isComputed(lineage(target), property),
    };
  });
}

/** Whether any library knows a field of the class. Unlike reading its fields, this runs none of its code. */
export function isDecorated(target: Class): boolean {
  const known = [rulesOf(target, {}), swaggerProperties(target), typeormColumns(target)];
  return known.some(({ size }) => size > 0) || transformedProperties(target).length > 0;
}

const fieldsByGroups = new Map<string, WeakMap<Class, Field[]>>();

/** The one place where a class is read. Only the options that select rules matter. */
export function fieldsOfClass(target: Class, options: ValidatorOptions = {}): Field[] {
  const selection = `${options.always === true} ${options.strictGroups === true} ${JSON.stringify(options.groups)}`;
  const byClass = cached(fieldsByGroups, selection, () => new WeakMap<Class, Field[]>());
  return cached(byClass, target, () => readFields(target, options));
}
