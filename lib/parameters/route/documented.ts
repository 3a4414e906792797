// What Swagger's decorators and `@RouteSchema()` say that a route takes, where no parameter reads it.
import type { Handler } from '../../nest/nest-app.js';
import { nestMetadata } from '../../nest/nest-internals.js';
import { unknownModelWarnings } from '../../schema/dto/swagger-models.js';
import { annotations, swaggerNode } from '../../schema/dto/swagger-node.js';
import { isKnown } from '../../schema/dto/type-node.js';
import type { ArgumentSource } from '../../schema/input/argument-types.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { dtoInput } from '../../schema/input/dto/dto-input.js';
import { alternatives, type SchemaNode, withNotes } from '../../schema/model/schema-node.js';
import type { JsonObject } from '../../schema/model/types.js';
import { isRecord, mapValues } from '../../utils/values.js';
import type { BoundDescriptor, Encoding } from '../argument-descriptors.js';
import { type SwaggerParameter, swaggerParameter, swaggerParameters } from '../swagger.js';

const DELIMITERS: Record<string, string> = {
  form: ',',
  spaceDelimited: ' ',
  pipeDelimited: '|',
  csv: ',',
  ssv: ' ',
  pipes: '|',
};

/** `type` has a default that means nothing beside a schema. */
function optionsOf(parameter: SwaggerParameter): JsonObject {
  const schema = parameter.schema ?? Object.values(parameter.content ?? {})[0]?.schema;
  const { required: _, ...own } = parameter;
  const isTyped =
    schema && ['type', '$ref', 'properties', 'oneOf', 'anyOf', 'allOf'].some((key) => key in schema);
  return { ...own, ...(isTyped && { type: undefined }), ...schema };
}

function documentedSchema(options: JsonObject, source: ArgumentSource): DocumentedSchema {
  const node = swaggerNode(options, dtoInput(source, undefined).readClass, 'input');
  return new DocumentedSchema(node, unknownModelWarnings('it', options));
}

/** A schema's fields as a tool's own arguments: none is null unless it says so, and a misspelt name is refused. */
function asArguments(
  schema: DocumentedSchema,
  { properties, additionalProperties }: JsonObject,
): DocumentedSchema {
  if (!isRecord(properties) || !schema.node.properties) return schema;
  const fields = mapValues(schema.node.properties, (field, name) =>
    withNotes(field, { nullable: (properties[name] as JsonObject | undefined)?.nullable === true }),
  );
  const others = additionalProperties ? schema.node.additionalProperties : undefined;
  return new DocumentedSchema(
    { ...schema.node, properties: fields, additionalProperties: others },
    schema.warnings,
  );
}

/** The whole body or query: `@ApiBody()`, `@ApiQuery({ type })` with no name, or Fastify's route schema. */
export function documentedWhole(handler: Handler, source: 'body' | 'query'): DocumentedSchema | undefined {
  const parameter = swaggerParameter(handler, source);
  const fastify = nestMetadata<JsonObject>('routeSchema', handler.method) ?? {};
  const options = parameter
    ? optionsOf(parameter)
    : source === 'body'
      ? fastify.body
      : (fastify.querystring ?? fastify.query);
  // `@ApiBody({ description })` is a string by default.
  if (!isRecord(options) || (options.type === String && !options.isArray)) return undefined;
  const schema = asArguments(documentedSchema(options, source), options);
  const saysNothing = (node: SchemaNode): boolean =>
    !isKnown(node) || (node.type === 'object' && !node.properties);
  return alternatives(schema.node).some(saysNothing) ? undefined : schema;
}

/** How Swagger says that a query value is written, where that is not as a repeated name or with brackets. */
export function queryEncoding(parameter: SwaggerParameter | undefined): Encoding | undefined {
  if (!parameter) return undefined;
  const {
    collectionFormat,
    style = collectionFormat ?? 'form',
    explode = style === 'form',
    content = {},
  } = parameter;
  if (Object.keys(content).some((type) => type.includes('json'))) return { as: 'json' };
  const isList = parameter.isArray || parameter.type === 'array' || parameter.schema?.type === 'array';
  const delimiter = DELIMITERS[style];
  return isList && !explode && delimiter ? { as: 'joined', delimiter } : undefined;
}

export function documentedValue(
  parameter: SwaggerParameter,
  source: ArgumentSource,
  label: string,
): BoundDescriptor {
  const options = optionsOf(parameter);
  const { node, warnings } = documentedSchema(options, source);
  const typed = isKnown(node) ? node : { type: 'string' };
  const described = { ...typed, ...annotations(options), default: options.default };
  const declared = new DocumentedSchema(described, warnings);
  const required = parameter.required ?? false;
  return { descriptor: { kind: 'value', source, label, name: parameter.name!, required, declared } };
}

/** One argument for each named `@ApiQuery`. */
export function documentedQuery(handler: Handler): BoundDescriptor[] {
  const named = swaggerParameters(handler, 'query').filter(
    ({ name }, at, all) => name && all.findIndex((other) => other.name === name) === at,
  );
  return named.map((parameter) => ({
    ...documentedValue(parameter, 'query', `@ApiQuery('${parameter.name}')`),
    encoding: queryEncoding(parameter),
  }));
}
