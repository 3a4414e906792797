import { isRecord } from '../../values.js';
import { attempt, mapValues, typeOfValues } from '../json.js';
import type { SchemaNode } from '../schema-node.js';
import type { JsonObject } from '../types.js';
import { resolveLazy } from './reflection.js';
import { enumValues } from './swagger-metadata.js';
import { isKnown, typeNode, type ClassReader } from './type-node.js';

const SWAGGER_KEYWORDS = new Set(
  `format pattern minimum maximum minLength maxLength minItems maxItems uniqueItems multipleOf minProperties
   maxProperties`.split(/\s+/),
);

/** The type and limits that Swagger's options give. References by name cannot be followed, so say nothing. */
export function swaggerNode(options: JsonObject, readClass: ClassReader): SchemaNode {
  const nested = (schema: unknown): SchemaNode => (isRecord(schema) ? swaggerNode(schema, readClass) : {});
  const type = resolveLazy(options.type);
  let node = typeNode(type, readClass);
  const values = enumValues(options.enum);
  if (values?.length) {
    const listed = { type: typeOfValues(values), enum: values };
    node = node.type === 'array' ? { type: 'array', items: listed } : listed;
  }
  if (isRecord(options.items)) node = { type: 'array', items: nested(options.items) };
  const properties = options.properties ?? (isRecord(type) ? type : undefined);
  if (isRecord(properties) && Object.values(properties).every(isRecord)) {
    node = { type: 'object', properties: mapValues(properties, nested), additionalProperties: true };
    node.properties = mapValues(node.properties ?? {}, (field) => ({
      ...field,
      $notes: { ...field.$notes, nullable: true },
    }));
  }
  if (isRecord(options.additionalProperties)) {
    node = { ...node, type: 'object', additionalProperties: nested(options.additionalProperties) };
  }
  const union = options.oneOf ?? options.anyOf;
  if (Array.isArray(union)) node = union.map(nested).every(isKnown) ? { anyOf: union.map(nested) } : {};
  if (options.isArray && node.type !== 'array') node = { type: 'array', items: node };

  for (const keyword of Object.keys(options).filter((key) => SWAGGER_KEYWORDS.has(key))) {
    const holder = isRecord(node.items) && !keyword.endsWith('Items') ? node.items : node;
    // OpenAPI 3.0 marks a bound as exclusive with a flag beside it.
    const exclusive = `exclusiveM${keyword.slice(1)}`;
    holder[options[exclusive] === true ? exclusive : keyword] = options[keyword];
  }
  return node;
}

/** The CLI plugin copies validators into limits, loosely: `@IsPositive()` becomes `minimum: 1`. */
export const withoutLimits = (node: SchemaNode): SchemaNode =>
  Object.fromEntries(
    Object.entries(node).filter(([keyword]) => !SWAGGER_KEYWORDS.has(keyword) || node.$notes?.date),
  );

/** What Swagger's options tell a reader. */
export function annotations(swagger: JsonObject = {}): SchemaNode {
  const { title, description, deprecated, example, examples } = swagger;
  const shown = Array.isArray(examples) ? examples : example === undefined ? undefined : [example];
  return {
    title,
    description: typeof description === 'string' ? description : undefined,
    deprecated: deprecated === true || undefined,
    examples: shown && attempt((): unknown => JSON.parse(JSON.stringify(shown))),
  };
}
