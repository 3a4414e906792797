import type { NestInterceptor } from '@nestjs/common';
import type { Enhancer } from '../../nest/enhancers.js';
import type { Handler } from '../../nest/nest-app.js';
import { argumentNames } from '../../schema/input/arguments-plan.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { flatObject } from '../../schema/model/flat-object.js';
import { type SchemaNode, withNotes } from '../../schema/model/schema-node.js';
import type { DeclaredSchema } from '../../schema/model/types.js';
import { pickBy } from '../../utils/values.js';
import type { BoundDescriptor } from '../argument-descriptors.js';
import type { Parameter, Piped } from '../parameters.js';
import { fieldsRead } from './request-reads.js';

export type Place = 'body' | 'query';

export interface RouteInput {
  handler: Handler;
  parameters: Piped<Parameter>[];
  /** The controller's and the method's own. */
  interceptors: Enhancer<NestInterceptor>[];
  verb: string;
  verbHasBody: boolean;
  input: DeclaredSchema | undefined;
}

export const OPEN_OBJECT: SchemaNode = { type: 'object', additionalProperties: true };
const OPEN_DESCRIPTIONS = { body: "The fields of the request's body", query: 'The query parameters' };

export const isIn = (place: Place) => (bound: BoundDescriptor) => bound.descriptor.source === place;
export const namesIn = (descriptors: BoundDescriptor[], place: Place): string[] =>
  descriptors.filter(isIn(place)).flatMap(({ descriptor }) => argumentNames(descriptor));

export function wholeValue(source: Place, name: string, node: SchemaNode, required = false): BoundDescriptor {
  const declared = new DocumentedSchema(withNotes(node, { nullIsAbsent: true }));
  return {
    descriptor: { kind: 'value', source, label: `the ${source}`, name, required, declared },
    encoding: { as: 'whole' },
  };
}

/** A descriptor that describes the same fields, less `omitted`, and leaves their validation to the route. */
export function fieldsDescriptor(
  source: Place,
  label: string,
  schema: DocumentedSchema,
  omitted: string[],
): BoundDescriptor {
  const { node, warnings } = schema;
  const object = omitted.length > 0 ? flatObject(node)! : undefined;
  const isKept = (name: string): boolean => !omitted.includes(name);
  const kept = object && {
    ...object,
    properties: pickBy(object.properties ?? {}, (_field, name) => isKept(name)),
    required: object.required?.filter(isKept),
  };
  return {
    descriptor: {
      kind: 'object',
      source,
      label,
      declared: kept ? new DocumentedSchema(kept, warnings) : schema,
    },
  };
}

/** A whole `@Body()` or `@Query()` that no descriptor describes. */
export function undescribed(
  { parameters }: RouteInput,
  descriptors: BoundDescriptor[],
  place: Place,
): Piped<Parameter> | undefined {
  if (descriptors.some((bound) => isIn(place)(bound) && bound.parameter && !bound.parameter.name))
    return undefined;
  return parameters.find(
    (parameter) => parameter.kind === 'input' && parameter.source === place && !parameter.name,
  );
}

export function withOpenObject(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  place: Place,
  node = OPEN_OBJECT,
): BoundDescriptor[] {
  const named = fieldsRead(route.handler, place, undescribed(route, descriptors, place));
  const description = `${OPEN_DESCRIPTIONS[place]}${named.length > 0 ? `, such as ${named.join(', ')}` : ''}.`;
  // A field of the same name is set inside the object.
  const others = descriptors.filter(
    (bound) => !isIn(place)(bound) || !argumentNames(bound.descriptor).includes(place),
  );
  return [...others, wholeValue(place, place, { description, ...node })];
}

/** The arguments that stand for a whole body or query whose fields nothing describes. */
export function openArguments(descriptors: BoundDescriptor[]): string[] {
  return descriptors.flatMap(({ descriptor: { declared, source }, encoding }) =>
    encoding?.as === 'whole' &&
    declared instanceof DocumentedSchema &&
    declared.node.additionalProperties === true
      ? source
      : [],
  );
}
