import { ParseFilePipe } from '@nestjs/common';
import { RouteParamtypes } from '../../nest/nest-internals.js';
import type { UploadField } from '../../nest/upload-fields.js';
import { pipeField } from '../../nest/validation-pipe.js';
import { fieldsOfClass } from '../../schema/dto/fields.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { dtoInput } from '../../schema/input/dto/dto-input.js';
import { flatten, type SchemaNode, sentences } from '../../schema/model/schema-node.js';
import type { JsonObject } from '../../schema/model/types.js';
import { isRecord } from '../../utils/values.js';
import type { BoundDescriptor, Encoding } from '../argument-descriptors.js';
import type { Parameter, Piped } from '../parameters.js';

export interface FileField extends UploadField {
  required?: boolean;
  description?: string;
}

const FILE_FIELDS: Record<string, SchemaNode> = {
  name: { type: 'string', description: 'The file name, with its extension.' },
  mimeType: { type: 'string' },
  text: { type: 'string' },
  base64: { type: 'string' },
};
const FORM_FIELD: SchemaNode = { type: 'string', description: 'The form field to send it in.' };

const isBinary = ({ type, format, items }: JsonObject): boolean =>
  format === 'binary' || type === 'file' || (isRecord(items) && isBinary(items));

/** The fields of a body that take files: `format: 'binary'` in Swagger, or `@IsFile()` of `nestjs-form-data`. */
export function fileFieldsOf(body: SchemaNode): FileField[] {
  const { properties = {}, required = [], $notes } = flatten(body);
  const described = Object.entries(properties).flatMap(([name, field]) =>
    isBinary(field)
      ? {
          name,
          isList: field.type === 'array',
          required: required.includes(name),
          description: field.description,
        }
      : [],
  );
  // From the class too: a whitelist leaves a field without validators out of the schema.
  const declared = ($notes?.owner ? fieldsOfClass($notes.owner) : []).flatMap(
    ({ property: name, designType, rules, swagger = {} }) => {
      if (!isBinary(swagger) && !rules.checks.some((rule) => rule.name === 'IsFile')) return [];
      const isList = designType === Array || swagger.type === 'array' || swagger.isArray === true;
      const isRequired = name in properties ? required.includes(name) : swagger.required === true;
      return { name, isList, required: isRequired, description: swagger.description as string | undefined };
    },
  );
  return [...declared, ...described];
}

/** The fields whose `@Transform` expects a list or an object as one text, by how it takes that text apart. */
export function textEncodings(body: SchemaNode): [string, Encoding][] {
  const { owner } = flatten(body).$notes ?? {};
  if (!owner) return [];
  const { transformer } = dtoInput('body', undefined);
  return fieldsOfClass(owner).flatMap(({ property }): [string, Encoding][] => {
    const source = transformer.transforms(owner, property).join();
    if (/json/i.test(source)) return [[property, { as: 'json' }]];
    return source.includes('.split(') ? [[property, { as: 'joined', delimiter: ',' }]] : [];
  });
}

/** The interceptors know which fields are read, and Swagger what they are for. */
export function mergeFileFields(parsed: UploadField[] | undefined, documented: FileField[]): FileField[] {
  if (!parsed || (documented.length > 0 && parsed.some(({ name }) => !name))) return documented;
  return parsed.map((field) => ({ ...documented.find(({ name }) => name === field.name), ...field }));
}

export function requiresFile(parameters: Piped<Parameter>[]): boolean {
  return parameters.some(
    (parameter) =>
      parameter.kind === 'built-in' &&
      [RouteParamtypes.FILE, RouteParamtypes.FILES].includes(parameter.paramtype) &&
      parameter.ownPipes.some(
        ({ instance }) => instance instanceof ParseFilePipe && pipeField(instance, 'fileIsRequired'),
      ),
  );
}

export function fileDescriptor({
  name,
  isList,
  maxCount,
  required = false,
  description,
}: FileField): BoundDescriptor {
  const properties = name ? FILE_FIELDS : { ...FILE_FIELDS, field: FORM_FIELD };
  const file: SchemaNode = { type: 'object', properties, required: ['name'] };
  const node: SchemaNode = {
    ...(isList ? { type: 'array', items: file, maxItems: maxCount } : file),
    description: sentences(
      description,
      `Give the content of ${isList ? 'each' : 'the'} file as \`text\` or as \`base64\`.`,
    ),
    // One file and a list of one mean the same.
    $notes: { lenient: true, nullIsAbsent: true },
  };
  const argument = name ?? (isList ? 'files' : 'file');
  const declared = new DocumentedSchema(node);
  return {
    descriptor: {
      kind: 'value',
      source: 'body',
      label: `the upload ${argument}`,
      name: argument,
      required,
      declared,
    },
    encoding: { as: 'file', isNamed: name !== undefined },
  };
}
