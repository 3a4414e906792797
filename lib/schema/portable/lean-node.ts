import { isRecord } from '../../utils/values.js';
import type { SchemaNode } from '../model/schema-node.js';
import { isPortableType } from './client-limits.js';

/** Zod writes a format out as a pattern too, of up to 400 characters. A short one is the app's own. */
const LONGEST_PATTERN_BESIDE_FORMAT = 60;

const isEmpty = (held: unknown): boolean => isRecord(held) && Object.keys(held).length === 0;

const isOnly = (held: unknown, keyword: string, test: (value: unknown) => boolean): boolean =>
  isRecord(held) && Object.keys(held).length === 1 && test(held[keyword]);

const isBlank = (value: unknown): boolean => value === null || value === '';

/** For each keyword, the values that a model would assume anyway. The server enforces them all the same. */
const ASSUMED: Record<string, (value: unknown, node: SchemaNode) => boolean> = {
  $comment: () => true,
  additionalProperties: (value) => value === false,
  description: (value) => value === '',
  exclusiveMinimum: (value, { minimum }) => (minimum as number) > (value as number),
  maximum: (value) => value === Number.MAX_SAFE_INTEGER,
  minimum: (value) => value === Number.MIN_SAFE_INTEGER,
  minItems: (value) => value === 0,
  minLength: (value) => (value as number) <= 1,
  not: (value) => isOnly(value, 'enum', (values) => Array.isArray(values) && values.every(isBlank)),
  pattern: (value, { format }) =>
    format !== undefined && String(value).length > LONGEST_PATTERN_BESIDE_FORMAT,
  propertyNames: (value) => isOnly(value, 'type', (type) => type === 'string'),
  required: (value) => Array.isArray(value) && value.length === 0,
};

/** Drops, in place, the keywords of one node that tell a model nothing. */
export function dropAssumed(node: SchemaNode): SchemaNode {
  for (const keyword in node) {
    if (Object.hasOwn(ASSUMED, keyword) && ASSUMED[keyword]!(node[keyword], node)) delete node[keyword];
  }
  return node;
}

/** In arguments, `anyOf: [x, {}]` means that `x` is what to send. */
export function usualVariants(node: SchemaNode): SchemaNode {
  if (!node.anyOf?.some(isEmpty)) return node;
  const { anyOf, ...rest } = node;
  const usual = anyOf.filter((variant) => !isEmpty(variant));
  return usual.length > 1 ? { anyOf: usual, ...rest } : { ...usual[0], ...rest };
}

/**
 * In a result, `anyOf: [x, {}]` must allow anything, since clients throw on a mismatch. A nullable object or list loses
 * its `type`: `properties` or `items` say what it is, in fewer tokens than a union.
 */
export function withoutLooseUnions(node: SchemaNode): SchemaNode {
  const lean = node.anyOf?.some(isEmpty) ? { ...node, anyOf: undefined } : node;
  return (lean.properties ?? lean.items) && !isPortableType(lean.type) ? { ...lean, type: undefined } : lean;
}
