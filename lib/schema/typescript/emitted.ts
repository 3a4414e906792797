// What the compiler plugin leaves on a class. The plugin and the module both import this file, and share no other.

/** The property of a class that has its `EmittedTypes`. */
export const TYPES_PROPERTY = '_MCP_TYPES';

/** The plugin's name in `nest-cli.json`, and so its key in the `metadata.ts` of an SWC or Rspack build. */
export const PLUGIN_NAME = 'nestjs-mcp-tools';

export interface EmittedTypes {
  /** `ClassTypes` as text, which is parsed only if the class is served. */
  json: string;
  /** Loaded at boot, so that the plugin does not change the order of the app's imports. */
  classes: (() => unknown)[];
}

export interface ClassTypes {
  methods: Record<string, MethodTypes>;
  fields: Record<string, TypedValue>;
  definitions: TypeSchema[];
}

export interface MethodTypes {
  description?: string;
  parameters: TypedValue[];
  returns?: TypeSchema;
}

/** A parameter or a field. A parameter that takes no argument has no `schema`. */
export interface TypedValue {
  schema?: TypeSchema;
  description?: string;
  optional?: boolean;
  default?: unknown;
}

/** A TypeScript type as JSON Schema, with a few keywords of its own. */
export interface TypeSchema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  nullable?: boolean;
  anyOf?: TypeSchema[];
  items?: TypeSchema;
  prefixItems?: TypeSchema[];
  minItems?: number;
  maxItems?: number;
  properties?: Record<string, TypeSchema>;
  required?: string[];
  additionalProperties?: TypeSchema;
  /** A position in `definitions`. */
  $ref?: number;
  /** A position in `classes`. With a `$ref`, the class has no decorators that the compiler could see. */
  $class?: number;
  $builtIn?: 'Date' | 'BigInt';
  $name?: string;
  /** A template literal type as it is written, and the regular expression for it. */
  $template?: [form: string, pattern: string];
  /** The keys of `additionalProperties` are numbers. */
  $numericKeys?: boolean;
  /** Stands for a type that JSON cannot express, and says where it is written. */
  $problem?: string;
}
