export type Class<T = unknown> = abstract new (...args: never[]) => T;
export type JsonObject = Record<string, unknown>;
export type JsonSchema = Record<string, unknown>;

/** The part of https://standardschema.dev that marks a value as a schema. */
export interface StandardSchema {
  readonly '~standard': { readonly version: 1; readonly vendor: string };
}

/** A DTO class (`nestjs-zod` ones too), a Standard Schema, or a JSON Schema. */
export type DeclaredSchema = Class | StandardSchema | JsonSchema;

export interface ObjectSchema extends JsonSchema {
  type: 'object';
  properties: Record<string, JsonSchema>;
  required?: string[];
}

/** One fault in a value: `{ path: 'lines[3].sku', message: 'must be a string' }`. The root's path is empty. */
export interface Problem {
  path: string;
  message: string;
}

export type Checked<T = unknown> = { ok: true; value: T } | { ok: false; problems: Problem[] };
