import { attempt, isRecord } from '../../utils/values.js';
import type { Class, JsonObject } from '../model/types.js';
import { classChain, metadataOf } from './reflection.js';
import { noteExtraModels } from './swagger-models.js';

const FACTORY = '_OPENAPI_METADATA_FACTORY';

/** Whether the property is required. If `required` is a list of an inline object's fields, `selfRequired` says so. */
export const isSelfRequired = ({ selfRequired, required }: JsonObject): boolean =>
  Boolean(selfRequired ?? (!Array.isArray(required) && required));

/** What `@ApiProperty` and the Swagger CLI plugin say of each property. */
export function swaggerProperties(target: Class): Map<string, JsonObject> {
  noteExtraModels(target);
  const prototype = target.prototype as object;
  const properties = new Map<string, JsonObject>();
  for (const owner of classChain(target).filter((owner) => Object.hasOwn(owner, FACTORY))) {
    const generated =
      attempt(() => (owner as unknown as Record<string, () => JsonObject>)[FACTORY]?.()) ?? {};
    for (const [name, options] of Object.entries(generated))
      if (isRecord(options)) properties.set(name, options);
  }
  for (const key of (metadataOf('swagger/apiModelPropertiesArray', prototype) ?? []) as string[]) {
    const name = key.slice(1);
    const options = metadataOf('swagger/apiModelProperties', prototype, name) as JsonObject | undefined;
    const generated = properties.get(name);
    const merged = { ...generated, ...options } as JsonObject;
    merged.required ??= true;
    merged.requiredFields = Array.isArray(merged.required) ? merged.required : undefined;
    merged.required = isSelfRequired(merged);
    // The decorator falls back on the reflected type, which says less than the plugin's.
    if (generated?.type && [Object, Array, undefined].includes(merged.type as undefined))
      merged.type = generated.type;
    properties.set(name, merged);
  }
  return properties;
}

/** The values of an enum as Swagger takes one: a list, a TypeScript enum, or a function that gives either. */
export function enumValues(declared: unknown): unknown[] | undefined {
  if (typeof declared === 'function') return enumValues(attempt(declared as () => unknown));
  if (Array.isArray(declared)) return declared as unknown[];
  if (!isRecord(declared)) return undefined;
  // A numeric enum also maps each number back to its name.
  const isReverse = (key: string, value: unknown): boolean =>
    typeof value === 'string' && typeof declared[value] === 'number' && String(declared[value]) === key;
  return [
    ...new Set(Object.entries(declared).flatMap(([key, value]) => (isReverse(key, value) ? [] : [value]))),
  ];
}
