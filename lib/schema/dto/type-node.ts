import type { SchemaNode } from '../model/schema-node.js';
import { BIGINT_NODE, DATE_NODE } from '../model/standard-schema.js';
import type { Class } from '../model/types.js';
import { resolveLazy } from './reflection.js';

/** The discriminator field of a union, and one variant's value for it. */
export interface Tag {
  property: string;
  name: string;
}

/** Gives the node of a nested class, as a variant if it has a tag; or nothing, if it has no fields to read. */
export type ClassReader = (target: Class, tag?: Tag) => SchemaNode | undefined;

const BUILT_IN_TYPES = new Map<unknown, SchemaNode>([
  [String, { type: 'string' }],
  [Number, { type: 'number' }],
  [Boolean, { type: 'boolean' }],
  [BigInt, BIGINT_NODE],
  [Date, DATE_NODE],
  [Array, { type: 'array' }],
  [Set, { type: 'array' }],
  [Map, { type: 'object' }],
  ...[Object, Function, Promise, Symbol, Buffer].map((type): [unknown, SchemaNode] => [type, {}]),
  ...['string', 'number', 'integer', 'boolean', 'array', 'object'].map((type): [unknown, SchemaNode] => [
    type,
    { type },
  ]),
]);

/** A class of the app's own, which may have fields, as against a built-in type or an arrow function. */
export const isDtoClass = (type: unknown): type is Class =>
  typeof type === 'function' && type.prototype !== undefined && !BUILT_IN_TYPES.has(type);

/** `String`, `Date` and their like, as against a DTO or an ArkType schema, which are functions too. */
export const isBuiltInType = (type: unknown): boolean =>
  typeof type === 'function' && !isDtoClass(type) && !('~standard' in type);

/** The node for a type as TypeScript or Swagger names one. It is empty where the type says nothing. */
export function typeNode(type: unknown, readClass: ClassReader): SchemaNode {
  if (Array.isArray(type)) return { type: 'array', items: typeNode(resolveLazy(type[0]), readClass) };
  const $link = isDtoClass(type) ? readClass(type) : undefined;
  return $link ? { $link } : Object.assign({}, BUILT_IN_TYPES.get(type));
}

export const isKnown = (node: SchemaNode): boolean => Boolean(node.type ?? node.$link ?? node.anyOf);
