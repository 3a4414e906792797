import { uploadFields } from '../../nest/upload-fields.js';
import { compileDescriptor } from '../../schema/input/compiled-descriptor.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import type { SchemaNode } from '../../schema/model/schema-node.js';
import type { BoundDescriptor, Encoding } from '../argument-descriptors.js';
import { swaggerConsumes, swaggerParameter } from '../swagger.js';
import { withBody } from './body-arguments.js';
import { documentedWhole } from './documented.js';
import type { RequestReads } from './request-reads.js';
import { fieldsDescriptor, isIn, type RouteInput } from './route-input.js';
import {
  fileDescriptor,
  type FileField,
  fileFieldsOf,
  mergeFileFields,
  requiresFile,
  textEncodings,
} from './uploads.js';

/** A body that is sent as multipart. */
export interface Form {
  /** Whether its parser makes lists and objects of names such as `a[0][b]`. */
  readsBrackets: boolean;
  /** Only the method's source suggests a form, so a call without a file is sent as JSON. */
  isGuessed: boolean;
  /** For the fields whose lists and objects travel as one text. */
  encodings: Map<string, Encoding>;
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

/** Describes the body as files and text fields. Returns undefined for a route that takes no multipart form. */
export async function withForm(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
): Promise<{ descriptors: BoundDescriptor[]; form: Form } | undefined> {
  const { handler, interceptors } = route;
  const parsed = await uploadFields(interceptors);
  const consumes = swaggerConsumes(handler);
  const readsBrackets =
    parsed !== undefined || interceptors.some(({ name }) => name === 'FormDataInterceptor');
  const isGuessed = !readsBrackets && !consumes.some((type) => type.startsWith('multipart/'));
  if (isGuessed && !reads.files) return undefined;

  const files = fileFields(route, descriptors, reads, parsed);
  // With no file to send and no sign of a parser, the app's JSON parser is what fills `@Body()`.
  const takesJson = descriptors.some(isIn('body')) || consumes.some((type) => type.includes('json'));
  if (files.length === 0 && !parsed && takesJson) return undefined;

  const names = files.flatMap(({ name }) => name ?? []);
  // A method that parses the form itself finds its text fields beside the file.
  const isPassedOn = reads.isPassedOn || (!parsed && !swaggerParameter(handler, 'body'));
  const described = withBody(route, descriptors, { ...reads, isPassedOn }, names);
  return {
    descriptors: [...asFormFields(route, described, names), ...files.map(fileDescriptor)],
    form: { readsBrackets, isGuessed, encodings: new Map(bodyNodes(descriptors).flatMap(textEncodings)) },
  };
}
