export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
  anyOf?: Schema[];
  default?: unknown;
  $ref?: string;
  $defs?: Record<string, Schema>;
  'x-mcp-header'?: string;
  [keyword: string]: unknown;
}

/** One argument of a form. */
export interface Field {
  name: string;
  /** Its key among the form's values. */
  id: string;
  schema: Schema;
  type: string;
  isRequired: boolean;
  /** The values to choose from, each as JSON. */
  choices?: string[];
  /** Of an object that has a form of its own. */
  fields?: Field[];
}

/** What has been typed, by each field's id. */
export type Values = Record<string, string>;

/** Below this, and so in a schema that contains itself, an object is typed as JSON. */
const MAX_DEPTH = 2;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** Follows a reference, and leaves out the `null` of a nullable value. */
function resolve(schema: Schema, root: Schema): Schema {
  const options = schema.anyOf?.filter(({ type }) => type !== 'null');
  const own = options?.length === 1 ? { ...options[0], ...schema } : schema;
  const target = own.$ref === '#' ? root : own.$ref && root.$defs?.[own.$ref.replace('#/$defs/', '')];
  return { ...(target || undefined), ...own };
}

const typeOf = ({ type = [] }: Schema): string =>
  [type]
    .flat()
    .filter((name) => name !== 'null')
    .join(' or ') || 'any';

export function fieldsOf(root: Schema, parent = root, path: string[] = []): Field[] {
  return Object.entries(parent.properties ?? {}).map(([name, declared]) => {
    const schema = resolve(declared, root);
    const type = typeOf(schema);
    const hasForm = path.length < MAX_DEPTH && Object.keys(schema.properties ?? {}).length > 0;
    return {
      name,
      id: JSON.stringify([...path, name]),
      schema,
      type: type === 'array' && schema.items ? `${typeOf(resolve(schema.items, root))}[]` : type,
      isRequired: parent.required?.includes(name) ?? false,
      choices: (schema.enum ?? (type === 'boolean' ? [true, false] : undefined))?.map((one) =>
        JSON.stringify(one),
      ),
      fields: hasForm ? fieldsOf(root, schema, [...path, name]) : undefined,
    };
  });
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Text that is not of the field's type is sent as a string, so that the server's own message names the fault. */
function valueJson(field: Field, values: Values): string | undefined {
  if (field.fields) {
    const json = objectJson(field.fields, values);
    return json === '{}' && !field.isRequired ? undefined : json;
  }
  const text = values[field.id];
  if (!text) return undefined;
  if (field.choices) return text;
  const isNumeric = field.type === 'integer' || field.type === 'number';
  const isLiteral = isNumeric ? NUMBER.test(text.trim()) : field.type !== 'string' && isJson(text);
  return isLiteral ? text.trim() : JSON.stringify(text);
}

/** The form as JSON text, with every digit as it was typed. Empty fields are left out. */
export function objectJson(fields: Field[], values: Values): string {
  const members = fields.flatMap((field) => {
    const json = valueJson(field, values);
    return json === undefined ? [] : `${JSON.stringify(field.name)}:${json}`;
  });
  return `{${members.join(',')}}`;
}

/** The `Mcp-Param-*` headers that a schema's `x-mcp-header` marks ask for. */
export function mirroredHeaders(schema: Schema, value: unknown): [string, string][] {
  if (value === undefined || value === null) return [];
  const header = schema['x-mcp-header'];
  if (header) return [[`mcp-param-${header}`, String(value as string)]];
  return Object.entries(schema.properties ?? {}).flatMap(([name, child]) =>
    mirroredHeaders(child, (value as Record<string, unknown>)[name]),
  );
}
