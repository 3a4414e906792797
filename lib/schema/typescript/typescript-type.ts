import { isRecord } from '../../utils/values.js';
import { rulesOf } from '../dto/rules.js';
import { type ClassReader, typeNode } from '../dto/type-node.js';
import { mapChildren, type SchemaNode, sentences, withNotes } from '../model/schema-node.js';
import { asStandardSchema } from '../model/standard-schema.js';
import type { Class } from '../model/types.js';
import type { TypeSchema } from './emitted.js';
import { keywordCheck } from './keyword-checks.js';

/** What the `$ref` and `$class` of one class's schemas refer to. */
export interface TypeScope {
  definitions: TypeSchema[];
  classes: Class[];
}

/** A type that the compiler plugin has read. It stands wherever a declared schema does. */
export type TypeScriptType = { readonly '~typescript': TypeSchema; readonly scope: TypeScope };

const BUILT_IN: Record<string, unknown> = { string: String, number: Number, boolean: Boolean, Date, BigInt };

export const typeScriptType = (schema: TypeSchema, scope: TypeScope): TypeScriptType => ({
  '~typescript': schema,
  scope,
});

export const isTypeScriptType = (declared: unknown): declared is TypeScriptType =>
  isRecord(declared) && '~typescript' in declared;

/** Why no argument can have this type, with the file and the line. */
export const problemOf = (type: TypeScriptType | undefined): string | undefined =>
  type?.['~typescript'].$problem;

/** Whether a class brings its own rules, which win over the types of its fields. */
export const hasRules = (type: Class): boolean =>
  asStandardSchema(type) !== undefined || rulesOf(type, { always: true }).size > 0;

function dtoOf({ $class, $ref }: TypeSchema, { classes }: TypeScope): Class | undefined {
  const type = $class === undefined ? undefined : classes[$class];
  return type && ($ref === undefined || hasRules(type)) ? type : undefined;
}

/** The type as a decorator would name it, such as `String` or `[CarDto]`, if that says all of it. Nothing, for `any`. */
export function asDeclared(type: TypeScriptType): Class | [Class] | TypeScriptType | undefined {
  const { '~typescript': schema, scope } = type;
  const keywords = Object.keys(schema);
  if (keywords.length === 0 || schema.$problem) return undefined;
  if (schema.nullable) return type;
  const item = keywords.length === 2 && schema.items && !schema.items.nullable && dtoOf(schema.items, scope);
  if (item) return [item];
  const builtIn = keywords.length === 1 ? BUILT_IN[schema.type ?? schema.$builtIn ?? ''] : undefined;
  return (builtIn as Class | undefined) ?? dtoOf(schema, scope) ?? type;
}

/** Reads a type into the schema model. Repair then enforces all of it, so it needs no validator of its own. */
export function readTypeScriptType(type: TypeScriptType, readClass: ClassReader): SchemaNode {
  const { scope } = type;
  const defined = new Map<number, SchemaNode>();

  const define = (at: number, owner: Class | undefined): SchemaNode => {
    if (!defined.has(at)) {
      const node: SchemaNode = {};
      defined.set(at, node);
      Object.assign(
        node,
        withNotes(read(scope.definitions[at]!), owner ? { owner, isPlainClass: true } : {}),
      );
    }
    return defined.get(at)!;
  };

  const read = (schema: TypeSchema): SchemaNode => {
    const { $ref, $class, $builtIn, $name, $template, nullable } = schema;
    const keywords = Object.entries(schema).filter(([keyword]) => !/^(\$|nullable$)/.test(keyword));
    const node = mapChildren(Object.fromEntries(keywords), read as (child: SchemaNode) => SchemaNode);
    const named = dtoOf(schema, scope) ?? BUILT_IN[$builtIn ?? ''];
    if (named) Object.assign(node, typeNode(named, readClass));
    else if ($ref !== undefined) node.$link = define($ref, scope.classes[$class ?? -1]);
    if ($template) node.description = sentences(node.description, `In the form ${$template[0]}`);
    for (const name of node.required ?? [])
      node.properties![name] = withNotes(node.properties![name]!, { demanded: true });
    const check = keywordCheck(schema);
    return withNotes(node, {
      ...($name && { name: $name }),
      ...(nullable && { nullable }),
      ...(check && { check }),
    });
  };

  return read(type['~typescript']);
}

function resolved({ '~typescript': schema, scope }: TypeScriptType): TypeSchema {
  return schema.$ref === undefined ? schema : scope.definitions[schema.$ref]!;
}

export const isListType = (type: TypeScriptType | undefined): boolean =>
  type !== undefined && resolved(type).type === 'array';

/** Whether its fields can be arguments: it is an object, or a union of objects. */
export function isObjectType(type: TypeScriptType): boolean {
  const { anyOf, $class, type: kind } = resolved(type);
  return (
    anyOf?.every((member) => isObjectType(typeScriptType(member, type.scope))) ??
    (kind === 'object' || $class !== undefined)
  );
}

/** Whether it says no more than `object` does. */
export function isAnyObject(type: TypeScriptType): boolean {
  const { type: kind, properties = {}, additionalProperties = {} } = resolved(type);
  return kind === 'object' && Object.keys({ ...properties, ...additionalProperties }).length === 0;
}
