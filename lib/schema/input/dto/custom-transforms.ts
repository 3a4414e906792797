import { types } from 'node:util';
import type { TransformFnParams } from 'class-transformer';
import { attempt, BOOLEAN, kindOf, NULL } from '../../model/json.js';
import { isWord } from '../scalars.js';
import type { Shape } from '../../model/shape.js';
import type { JsonObject } from '../../model/types.js';
import { mustBe } from '../../model/wording.js';
import type { TransformerView, TransformFn } from '../../dto/transformer-metadata.js';

export type Apply = (value: unknown, source: JsonObject) => unknown;

/** Runs a property's `@Transform`s in turn, with the parameters that class-transformer gives them. */
export function chain(
  transforms: TransformFn[],
  key: string,
  { direction, options }: TransformerView,
): Apply {
  return (initial, obj) => {
    let value = initial;
    for (const transform of transforms)
      value = transform({ value, key, obj, type: direction, options } as TransformFnParams);
    return value;
  };
}

/** How a list or an object would be written in a URL, where that loses nothing. */
function textForms(value: object): string[] {
  const joined = Array.isArray(value) && value.length > 0 && value.every(isWord) ? [value.join(',')] : [];
  return [...joined, JSON.stringify(value)];
}

/** What text methods and `JSON.parse` throw. By name, since the error may be of another realm. */
export const isMisreading = (error: unknown): boolean =>
  /^(Type|Syntax)Error$/.test((error as Error | undefined)?.name ?? '');

/**
 * Many transforms are written for a URL's text: `value.split(',')`, `JSON.parse(value)`, `value === 'true'`. A model
 * sends the list, object or boolean that the schema asks for, so such a transform is given its text instead.
 */
export function acceptingJson(apply: Apply, key: string, shape: Shape): Apply {
  // Some read `obj[key]`, to get past `enableImplicitConversion`.
  const applyTo = (text: string, source: JsonObject): unknown => apply(text, { ...source, [key]: text });
  const isFlag = (shape.kinds & ~NULL) === BOOLEAN;
  return (value, source) => {
    if (value === null && shape.kinds & NULL) return keepingNull(apply, source);
    let result: unknown;
    try {
      result = apply(value, source);
    } catch (error) {
      if (!isMisreading(error) || value === null || value === undefined || typeof value === 'string')
        throw error;
      if (Array.isArray(value) && value.length === 0) return value;
      // `@Type` may have made an instance of it, with other names and values than were sent.
      const sent = source[key];
      const forms =
        typeof value === 'object'
          ? textForms(typeof sent === 'object' && sent !== null ? sent : value)
          : typeof value === 'boolean'
            ? [String(value)]
            : [];
      for (const text of forms) {
        const retried = attempt(() => applyTo(text, source));
        if (keepsMeaning(value, retried)) return retried;
      }
      throw error;
    }
    const meant = isFlag && (value === 'true' || value === 'false') ? value === 'true' : value;
    if (typeof meant !== 'boolean' || result !== !meant) return result;
    const readsWords = FLAG_WORDS.some(([yes, no]) =>
      attempt(() => applyTo(yes, source) === true && applyTo(no, source) === false),
    );
    return readsWords ? meant : result;
  };
}

const FLAG_WORDS: [string, string][] = [
  ['true', 'false'],
  ['1', '0'],
  ['yes', 'no'],
  ['on', 'off'],
];

/** Where the schema offers null, a transform that never expected it must not make 0, 1970 or "null" of it. */
function keepingNull(apply: Apply, source: JsonObject): unknown {
  try {
    const result = apply(null, source);
    const isCoerced =
      result === 'null' ||
      Number.isNaN(result) ||
      (types.isDate(result) && !result.getTime()) ||
      (result === 0 && Number.isNaN(attempt(() => apply(undefined, source))));
    return isCoerced ? null : result;
  } catch (error) {
    if (isMisreading(error)) return null;
    throw error;
  }
}

function keepsMeaning(sent: unknown, result: unknown): boolean {
  if (!Array.isArray(sent)) return typeof result === typeof sent && !Array.isArray(result);
  const isJsonText = (item: unknown, index: number): boolean =>
    item !== sent[index] && typeof item === 'string' && /^[[{]/.test(item);
  return Array.isArray(result) && result.length === sent.length && !result.some(isJsonText);
}

/** Why a transform may have tripped on this value, if the value is to blame rather than the transform. */
export function callersFault(shape: Shape, sent: unknown): string | undefined {
  if (sent === undefined) return 'is required';
  if (sent === null || !(shape.kinds & kindOf(sent))) return mustBe(shape);
  if (!Array.isArray(sent)) return undefined;
  if (sent.some((item) => !(shape.items.kinds & kindOf(item))))
    return `has an item that ${mustBe(shape.items)}`;
  const unjoinable = sent.some((item) => typeof item === 'string' && !isWord(item));
  return unjoinable ? 'must not have an item that is empty or holds a comma' : undefined;
}
