import { attempt, isRecord, mapValues } from '../../utils/values.js';
import { typeOfValues } from '../model/json.js';
import { flatten, type SchemaNode, withNotes } from '../model/schema-node.js';
import type { JsonObject } from '../model/types.js';
import { resolveLazy } from './reflection.js';
import { enumValues, isSelfRequired } from './swagger-metadata.js';
import { modelOfRef } from './swagger-models.js';
import { type ClassReader, isKnown, typeNode } from './type-node.js';

const SWAGGER_KEYWORDS = new Set(
  `format pattern minimum maximum minLength maxLength minItems maxItems uniqueItems multipleOf minProperties
   maxProperties`.split(/\s+/),
);

/** An `allOf` as one node. With several members it describes no one class, so it has none of their notes. */
function intersection(members: SchemaNode[]): SchemaNode {
  if (members.length === 1) return members[0]!;
  const merged = { ...flatten({ allOf: members }), $notes: {} };
  return members.every(isKnown) ? merged : { ...merged, additionalProperties: true };
}

/** The type and limits that Swagger's options give. */
export function swaggerNode(options: JsonObject, readClass: ClassReader, side?: 'input'): SchemaNode {
  const nested = (schema: unknown): SchemaNode =>
    isRecord(schema) ? swaggerNode(schema, readClass, side) : {};
  const type = modelOfRef(options.$ref) ?? resolveLazy(options.type);
  let node = typeNode(type, readClass);
  const values = enumValues(options.enum);
  if (values?.length) {
    const listed = { type: typeOfValues(values), enum: values };
    node = node.type === 'array' ? { type: 'array', items: listed } : listed;
  }
  if (isRecord(options.items)) node = { type: 'array', items: nested(options.items) };
  const properties = options.properties ?? (isRecord(type) ? type : undefined);
  if (isRecord(properties) && Object.values(properties).every(isRecord)) {
    const listed = [options.requiredFields, options.required].find(Array.isArray) ?? [];
    // `required` does not apply to results, since stored rows are often older than the document.
    const required = Object.keys(properties).filter(
      (name) => side === 'input' && (listed.includes(name) || isSelfRequired(properties[name] as JsonObject)),
    );
    const fields = mapValues(properties, (field, name) =>
      withNotes(
        { ...nested(field), ...annotations(field as JsonObject) },
        {
          nullable: !required.includes(name) || (field as JsonObject).nullable === true,
        },
      ),
    );
    node = { type: 'object', properties: fields, additionalProperties: true };
    if (required.length > 0) node.required = required;
  }
  if (isRecord(options.additionalProperties)) {
    node = { ...node, type: 'object', additionalProperties: nested(options.additionalProperties) };
  }
  const union = options.oneOf ?? options.anyOf;
  const anyOf = Array.isArray(union) ? union.map(nested) : undefined;
  if (anyOf) node = anyOf.every(isKnown) ? { anyOf } : {};
  if (Array.isArray(options.allOf))
    node = intersection([...options.allOf.map(nested), ...(properties ? [node] : [])]);
  if (options.isArray && node.type !== 'array') node = { type: 'array', items: node };

  for (const keyword in options) {
    if (!SWAGGER_KEYWORDS.has(keyword)) continue;
    const holder = isRecord(node.items) && !keyword.endsWith('Items') ? node.items : node;
    // OpenAPI 3.0 marks a bound as exclusive with a flag beside it.
    const exclusive = `exclusiveM${keyword.slice(1)}`;
    holder[options[exclusive] === true ? exclusive : keyword] = options[keyword];
  }
  return node;
}

/** The CLI plugin copies validators into limits, loosely: `@IsPositive()` becomes `minimum: 1`. */
export function withoutLimits(node: SchemaNode): SchemaNode {
  if (node.$notes?.date) return node;
  const bare: SchemaNode = {};
  for (const keyword in node) if (!SWAGGER_KEYWORDS.has(keyword)) bare[keyword] = node[keyword];
  return bare;
}

/** The title, description and examples in Swagger's options. */
export function annotations(swagger: JsonObject): SchemaNode {
  const { title, description, deprecated, example, examples } = swagger;
  const shown = Array.isArray(examples) ? examples : example === undefined ? undefined : [example];
  return {
    title,
    description: typeof description === 'string' ? description : undefined,
    deprecated: deprecated === true || undefined,
    examples: shown && attempt((): unknown => JSON.parse(JSON.stringify(shown))),
  };
}
