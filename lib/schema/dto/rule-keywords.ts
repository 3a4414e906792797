import type { ValidatorConstraintInterface } from 'class-validator';
import { attempt, isRecord, isScalar } from '../../utils/values.js';
import { typeOfValues } from '../model/json.js';
import type { SchemaNode } from '../model/schema-node.js';
import { DATE_NODE } from '../model/standard-schema.js';
import { isBuiltIn } from './built-in-rules.js';
import { argumentsFor, messageOf, type Rule } from './rules.js';
import { enumValues } from './swagger-metadata.js';

/** What a rule adds to a schema. `needsMessage` says that the keywords do not cover it, so its message is advertised too. */
export type Keywords = SchemaNode & { needsMessage?: boolean };

const isListable = (value: unknown): boolean => value === null || isScalar(value);
const DESCRIBED: Keywords = { needsMessage: true };
const TEXT: Keywords = { type: 'string', needsMessage: true };
const text = (keywords: SchemaNode): Keywords => ({ type: 'string', ...keywords });

function among(values: unknown): Keywords {
  const listed = Array.isArray(values) ? values.filter((value) => value !== undefined) : [];
  return listed.length > 0 && listed.every(isListable)
    ? { type: typeOfValues(listed), enum: listed }
    : DESCRIBED;
}

const except = (values: unknown): Keywords =>
  Array.isArray(values) && values.length > 0 && values.every(isListable)
    ? { not: { enum: values } }
    : DESCRIBED;

const limit =
  (type: string, keyword: string) =>
  (bound: unknown): Keywords =>
    Number.isFinite(bound) ? { type, [keyword]: bound } : { type };

const minLength = limit('string', 'minLength');
const maxLength = limit('string', 'maxLength');

/** Clients compile `pattern` with the flag `u` and no other, so a pattern that needs another is only described. */
function matching(pattern: unknown, modifiers: unknown): Keywords {
  const expression = attempt(() =>
    typeof pattern === 'string' ? new RegExp(pattern, modifiers as string) : pattern,
  );
  const { source, flags = '' } = (expression ?? {}) as Partial<RegExp>;
  const portable = source && /^[gu]*$/.test(flags) && attempt(() => new RegExp(source, 'u'));
  return portable ? text({ pattern: source }) : TEXT;
}

const option = (options: unknown, name: string): unknown => (isRecord(options) ? options[name] : undefined);

/** Every built-in rule that is not here validates a string, in a way that only its message describes. */
const KEYWORDS: Record<string, (first: unknown, second: unknown) => Keywords> = {
  isDefined: () => ({}),
  isString: () => ({ type: 'string' }),
  isBoolean: () => ({ type: 'boolean' }),
  isInt: () => ({ type: 'integer' }),
  isNumber: (options) => {
    const places = option(options, 'maxDecimalPlaces');
    return {
      type: 'number',
      ...(typeof places === 'number' && { description: `At most ${places} decimal places` }),
    };
  },
  isDate: () => DATE_NODE,
  minDate: (date) => ({ ...DATE_NODE, needsMessage: typeof date !== 'function' }),
  maxDate: (date) => ({ ...DATE_NODE, needsMessage: typeof date !== 'function' }),
  isArray: () => ({ type: 'array' }),
  isObject: () => ({ type: 'object' }),
  isNotEmptyObject: () => ({ type: 'object', needsMessage: true }),
  isInstance: () => ({}),
  isEnum: (entity) => among(enumValues(entity)),
  isIn: among,
  equals: (value) => among([value]),
  isNotIn: except,
  notEquals: (value) => except([value]),
  isNotEmpty: () => ({ minLength: 1 }),
  isEmpty: () => DESCRIBED,
  isLatitude: () => ({ minimum: -90, maximum: 90, needsMessage: true }),
  isLongitude: () => ({ minimum: -180, maximum: 180, needsMessage: true }),
  min: limit('number', 'minimum'),
  max: limit('number', 'maximum'),
  isPositive: () => ({ type: 'number', exclusiveMinimum: 0 }),
  isNegative: () => ({ type: 'number', exclusiveMaximum: 0 }),
  isDivisibleBy: (by) =>
    Number.isInteger(by) && (by as number) > 0
      ? { type: 'number', multipleOf: by }
      : { type: 'number', needsMessage: true },
  minLength,
  maxLength,
  isLength: (min, max) => Object.assign(minLength(min), maxLength(max)),
  isByteLength: (min, max) =>
    text({
      description: `From ${Number(min)} ${max === undefined ? 'bytes up' : `to ${Number(max)} bytes`}`,
    }),
  matches: matching,
  isEmail: (options) => (options ? TEXT : text({ format: 'email' })),
  isUuid: (version) =>
    text({
      format: 'uuid',
      description: /^\d/.test(String(version)) ? `UUID version ${String(version)}` : undefined,
    }),
  isUrl: (options) => (option(options, 'require_protocol') ? text({ format: 'uri' }) : TEXT),
  isIp: (version) => (/^[46]$/.test(String(version)) ? text({ format: `ipv${String(version)}` }) : TEXT),
  isRFC3339: () => text({ format: 'date-time' }),
  isMongoId: () => text({ minLength: 24, maxLength: 24, needsMessage: true }),
  isStrongPassword: (options) => {
    const defaults = { minLength: 8, minLowercase: 1, minUppercase: 1, minNumbers: 1, minSymbols: 1 };
    const need = { ...defaults, ...(options as Partial<typeof defaults>) };
    const description = `Needs at least ${need.minLowercase} lowercase, ${need.minUppercase} uppercase, ${need.minNumbers} numeric and ${need.minSymbols} symbol characters, and ${need.minLength} in all`;
    return text({ description });
  },
  arrayNotEmpty: () => ({ type: 'array', minItems: 1 }),
  arrayMinSize: limit('array', 'minItems'),
  arrayMaxSize: limit('array', 'maxItems'),
  // It compares objects by identity or by a function of the app's, so `uniqueItems` would be too strict for them.
  arrayUnique: () => ({ type: 'array', uniqueItems: true }),
  arrayContains: () => ({ type: 'array', needsMessage: true }),
  arrayNotContains: () => ({ type: 'array', needsMessage: true }),
};

export function keywordsOf(rule: Rule): Keywords {
  if (!isBuiltIn(rule)) return DESCRIBED;
  return KEYWORDS[rule.name as string]?.(rule.constraints?.[0], rule.constraints?.[1]) ?? TEXT;
}

/** A rule as a sentence for the model, where it has one that does not depend on the value. */
export function describeRule(rule: Rule): string | undefined {
  const worded = isBuiltIn(rule) ? { ...rule, message: undefined } : rule;
  const validator = rule.constraintCls?.prototype as ValidatorConstraintInterface | undefined;
  const message = messageOf(worded, validator, argumentsFor(rule, {}, undefined));
  if (message === 'is not valid' || message.includes('undefined')) return undefined;
  if (!/^(must|should) /.test(message) && !isBuiltIn(rule)) return `May be refused with "${message}"`;
  return message.charAt(0).toUpperCase() + message.slice(1);
}
