import { ParseFilePipe } from '@nestjs/common';
import { RouteParamtypes } from '../../nest/nest-internals.js';
import type { UploadField } from '../../nest/upload-fields.js';
import { fieldsOfClass } from '../../schema/dto/fields.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { flatten, type SchemaNode, sentences } from '../../schema/model/schema-node.js';
import { isRecord } from '../../utils/values.js';
import type { BoundDescriptor } from '../argument-descriptors.js';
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

/** The fields of a body that hold files: `format: 'binary'` in Swagger, or a file class of `nestjs-form-data`. */
export function fileFieldsOf(body: SchemaNode): FileField[] {
  const { properties = {}, required = [], $notes } = flatten(body);
  const declared = $notes?.owner ? fieldsOfClass($notes.owner) : [];
  return Object.entries(properties).flatMap(([name, { type, items, format, description }]) => {
    const { designType, swagger } = declared.find(({ property }) => property === name) ?? {};
    const isFile =
      [format, swagger?.format, isRecord(items) && items.format].includes('binary') ||
      swagger?.type === 'file' ||
      (designType as Function | undefined)?.name.endsWith('StoredFile');
    return isFile ? { name, isList: type === 'array', required: required.includes(name), description } : [];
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
        ({ instance }) => instance instanceof ParseFilePipe && Reflect.get(instance, 'fileIsRequired'),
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
