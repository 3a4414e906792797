// Adds the arguments that a route takes without declaring them. None of these has a parameter: it is written into the
// request, and the route's own pipes validate what they read from there.
import type { NestInterceptor } from '@nestjs/common';
import type { Enhancer } from '../../nest/enhancers.js';
import type { Handler } from '../../nest/nest-app.js';
import { uploadFields } from '../../nest/upload-fields.js';
import { argumentNames } from '../../schema/input/arguments-plan.js';
import { compileDescriptor } from '../../schema/input/compiled-descriptor.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { flatObject } from '../../schema/model/flat-object.js';
import { flatten, type SchemaNode, withNotes } from '../../schema/model/schema-node.js';
import type { DeclaredSchema } from '../../schema/model/types.js';
import { type BoundDescriptor, type Encoding, LIST_BODY } from '../argument-descriptors.js';
import type { Parameter, Piped } from '../parameters.js';
import { swaggerConsumes, swaggerParameter } from '../swagger.js';
import { documentedQuery, documentedWhole, queryEncoding } from './documented.js';
import { fieldsRead, type RequestReads, requestReads } from './request-reads.js';
import {
  fileDescriptor,
  type FileField,
  fileFieldsOf,
  mergeFileFields,
  requiresFile,
  textEncodings,
} from './uploads.js';

type Place = 'body' | 'query';

export interface RouteInput {
  handler: Handler;
  parameters: Piped<Parameter>[];
  /** The controller's and the method's own. */
  interceptors: Enhancer<NestInterceptor>[];
  verbHasBody: boolean;
  input: DeclaredSchema | undefined;
}

/** A body that is sent as multipart. */
export interface Form {
  /** Whether its parser makes lists and objects of names such as `a[0][b]`. */
  readsBrackets: boolean;
  /** For the fields whose lists and objects travel as one text. */
  encodings: Map<string, Encoding>;
}

export interface RouteArguments {
  descriptors: BoundDescriptor[];
  form?: Form;
  textType?: string;
}

const OPEN_OBJECT: SchemaNode = { type: 'object', additionalProperties: true };
const OPEN_DESCRIPTIONS = { body: "The fields of the request's body", query: 'The query parameters' };

const isIn = (place: Place) => (bound: BoundDescriptor) => bound.descriptor.source === place;
const namesIn = (descriptors: BoundDescriptor[], place: Place): string[] =>
  descriptors.filter(isIn(place)).flatMap(({ descriptor }) => argumentNames(descriptor));

/** The media type of a route that takes only text, such as CSV or XML. */
function textTypeOf(handler: Handler): string | undefined {
  const consumes = swaggerConsumes(handler);
  return consumes.every((type) => /^text\/[\w.+-]+$|[/+](xml|yaml)$/.test(type)) ? consumes[0] : undefined;
}

function wholeValue(source: Place, name: string, node: SchemaNode, required = false): BoundDescriptor {
  const declared = new DocumentedSchema(withNotes(node, { nullIsAbsent: true }));
  return {
    descriptor: { kind: 'value', source, label: `the ${source}`, name, required, declared },
    encoding: { as: 'whole' },
  };
}

/** A descriptor that describes the same fields, less `omitted`, and leaves their validation to the route. */
function fieldsDescriptor(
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
    properties: Object.fromEntries(Object.entries(object.properties ?? {}).filter(([name]) => isKept(name))),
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

/** A class without decorators says as little as an interface, unless a whitelist would strip all of it anyway. */
function isFieldless({ descriptor, parameter }: BoundDescriptor): boolean {
  if (!parameter || descriptor.source === 'param' || descriptor.pipe?.validatorOptions.whitelist)
    return false;
  const { node } = compileDescriptor(descriptor);
  const { properties, $notes } =
    descriptor.kind === 'object' ? node : flatten(node.properties![descriptor.name]!);
  return $notes?.owner !== undefined && Object.keys(properties ?? {}).length === 0;
}

/** Takes out the descriptors that do not describe what is sent, so that the steps below describe it. */
function usableDescriptors(
  { handler, input }: RouteInput,
  descriptors: BoundDescriptor[],
): BoundDescriptor[] {
  return descriptors.flatMap((bound): BoundDescriptor[] => {
    const { descriptor, parameter } = bound;
    if (descriptor.declared === input) return [bound];
    if (descriptor.kind === 'object') return isFieldless(bound) ? [] : [bound];
    if (isFieldless(bound))
      return [{ descriptor: { ...descriptor, declared: new DocumentedSchema(OPEN_OBJECT) } }];
    // The parameter receives text, such as `a,b`, and not the list that the argument is.
    const isText =
      descriptor.source === 'query' && queryEncoding(swaggerParameter(handler, 'query', parameter?.name));
    return isText ? [] : [bound];
  });
}

/** A whole `@Body()` or `@Query()` that no descriptor describes. */
function undescribed(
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

function withOpenObject(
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

function withQuery(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
): BoundDescriptor[] {
  const declared = namesIn(descriptors, 'query');
  const described = descriptors.filter(({ descriptor }) => descriptor.source === 'arguments');
  const known = [...declared, ...described.flatMap(({ descriptor }) => argumentNames(descriptor))];
  const added = documentedQuery(route.handler).filter(
    (bound) => !known.includes(namesIn([bound], 'query')[0]!),
  );
  const hasWhole = descriptors.some((bound) => isIn('query')(bound) && bound.descriptor.kind === 'object');
  const whole = hasWhole || described.length > 0 ? undefined : documentedWhole(route.handler, 'query');
  if (whole && flatObject(whole.node))
    added.push(fieldsDescriptor('query', '@ApiQuery()', whole, [...declared, ...namesIn(added, 'query')]));
  if (added.length > 0) return [...descriptors, ...added];

  const mayRead = reads.query || (reads.isPassedOn && !route.verbHasBody && declared.length === 0);
  const isOpen = undescribed(route, descriptors, 'query') ?? (mayRead && !hasWhole && described.length === 0);
  return isOpen ? withOpenObject(route, descriptors, 'query') : descriptors;
}

function withBody(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
  files: string[],
): BoundDescriptor[] {
  const parameter = undescribed(route, descriptors, 'body');
  const own = descriptors.filter(isIn('body'));
  const isDescribed =
    own.some(({ descriptor, parameter: taker }) => descriptor.kind === 'object' || (taker && !taker.name)) ||
    descriptors.some(({ descriptor }) => descriptor.source === 'arguments' && descriptor.kind === 'object');
  if (!parameter && (isDescribed || !route.verbHasBody)) return descriptors;

  const declared = namesIn(own, 'body');
  const documented = documentedWhole(route.handler, 'body');
  const fields = documented && flatObject(documented.node)?.properties;
  if (documented && !fields) {
    const { node } = documented;
    return [...descriptors, wholeValue('body', node.type === 'array' ? LIST_BODY : 'body', node, true)];
  }
  // Beside `@Body('user')`, an `@ApiBody` that has no `user` describes that field, or nothing.
  if (
    fields &&
    declared.every((name) => name in fields) &&
    Object.keys(fields).some((name) => !files.includes(name))
  )
    return [...descriptors, fieldsDescriptor('body', '@ApiBody()', documented, [...declared, ...files])];

  const textType = textTypeOf(route.handler);
  if (textType)
    return withOpenObject(route, descriptors, 'body', {
      type: 'string',
      description: `The request's body, as ${textType}.`,
    });
  // Many a JSON body is typed as a string.
  if (parameter?.type === String)
    return withOpenObject(route, descriptors, 'body', { anyOf: [OPEN_OBJECT, { type: 'string' }] });
  const mayRead = reads.body || (reads.isPassedOn && own.length === 0 && !fields);
  return parameter || mayRead ? withOpenObject(route, descriptors, 'body') : descriptors;
}

/** In a form every value is text, so a parameter's type no longer says what arrives. */
function asFormFields(
  { input }: RouteInput,
  descriptors: BoundDescriptor[],
  files: string[],
): BoundDescriptor[] {
  return descriptors.flatMap((bound): BoundDescriptor[] => {
    const { descriptor, encoding } = bound;
    if (!isIn('body')(bound)) return [bound];
    if (descriptor.kind === 'value') return files.includes(descriptor.name) ? [] : [{ descriptor, encoding }];
    if (descriptor.declared === input) return [{ descriptor: { ...descriptor, source: 'arguments' } }];
    const { node, warnings } = compileDescriptor(descriptor);
    return [fieldsDescriptor('body', descriptor.label, new DocumentedSchema(node, warnings), files)];
  });
}

const bodyNodes = (descriptors: BoundDescriptor[]): SchemaNode[] =>
  descriptors
    .filter((bound) => isIn('body')(bound) && bound.descriptor.kind === 'object')
    .map(({ descriptor }) => compileDescriptor(descriptor).node);

function fileFields(
  { handler, parameters }: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
  parsed: FileField[] | undefined,
): FileField[] {
  const documented = [documentedWhole(handler, 'body')?.node ?? {}, ...bodyNodes(descriptors)]
    .flatMap(fileFieldsOf)
    .filter(({ name }, at, all) => all.findIndex((other) => other.name === name) === at);
  const known = mergeFileFields(parsed, documented);
  const fields = known.length > 0 || parsed || !reads.files ? known : [{ isList: reads.files === 'many' }];
  return fields.length === 1 && requiresFile(parameters) ? [{ ...fields[0]!, required: true }] : fields;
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

/** Completes the descriptors that a route's parameters declare. */
export async function routeArguments(
  route: RouteInput,
  declared: BoundDescriptor[],
): Promise<RouteArguments> {
  const { handler, parameters, interceptors, verbHasBody } = route;
  const reads = requestReads(handler, parameters, interceptors);
  const descriptors = withQuery(route, usableDescriptors(route, declared), reads);
  const parsed = verbHasBody && interceptors.length > 0 ? await uploadFields(interceptors) : undefined;
  const consumes = swaggerConsumes(handler);
  const saysMultipart = consumes.some((type) => type.startsWith('multipart/'));
  const textType = textTypeOf(handler);
  const readsFormData = interceptors.some(({ name }) => name === 'FormDataInterceptor');
  const withoutForm = (): RouteArguments => {
    const takesText = undescribed(route, descriptors, 'body')?.type === String || textType !== undefined;
    return {
      descriptors: withBody(route, descriptors, reads, []),
      textType: takesText ? (textType ?? 'text/plain') : undefined,
    };
  };
  if (!verbHasBody || !(parsed || reads.files || saysMultipart || readsFormData)) return withoutForm();

  const files = fileFields(route, descriptors, reads, parsed);
  // With no file to send and no sign of a parser, the app's JSON parser is what fills `@Body()`.
  const takesJson = descriptors.some(isIn('body')) || consumes.some((type) => type.includes('json'));
  if (files.length === 0 && !parsed && takesJson) return withoutForm();

  const names = files.flatMap(({ name }) => name ?? []);
  // A method that parses the form itself finds its text fields beside the file.
  const parsesItself = !parsed && !swaggerParameter(handler, 'body');
  const described = withBody(
    route,
    descriptors,
    { ...reads, isPassedOn: reads.isPassedOn || parsesItself },
    names,
  );
  return {
    descriptors: [...asFormFields(route, described, names), ...files.map(fileDescriptor)],
    form: {
      readsBrackets: parsed !== undefined || readsFormData,
      encodings: new Map(bodyNodes(descriptors).flatMap(textEncodings)),
    },
  };
}
