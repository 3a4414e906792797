import { isBoolean, isInt } from 'class-validator';
import { isRecord } from '../../../utils/values.js';
import { isBuiltIn } from '../../dto/built-in-rules.js';
import type { Rule } from '../../dto/rules.js';

/** The commonest rules of one property, folded into one test that a value passes without any call through a table. */
export interface QuickRules {
  is: ((value: unknown) => boolean) | undefined;
  min: number;
  max: number;
  minLength: number;
  maxLength: number;
  /** What the limits above need the value to be. */
  type: 'number' | 'string' | undefined;
}

function fold(quick: QuickRules, rule: Rule): boolean {
  if (rule.each || rule.validateIf || !isBuiltIn(rule)) return false;
  const [first, second] = rule.constraints ?? [];
  const limit = (type: QuickRules['type'], ...bounds: unknown[]): boolean =>
    (quick.type ??= type) === type && bounds.every((bound) => typeof bound === 'number');
  const typed = (is: QuickRules['is']): boolean => (quick.is ??= is) === is;
  // A character is up to three code units to the library: a surrogate pair and a variation selector.
  const atLeast = (length: unknown): void =>
    void (quick.minLength = Math.max(quick.minLength, 3 * (length as number) - 2));
  const atMost = (length: unknown): void =>
    void (quick.maxLength = Math.min(quick.maxLength, length as number));

  switch (rule.name) {
    case 'isString':
      return limit('string');
    case 'isInt':
      return typed(isInt);
    case 'isBoolean':
      return typed(isBoolean);
    case 'isNumber':
      return isRecord(first) && first.maxDecimalPlaces === undefined && typed(Number.isFinite);
    case 'isNotEmpty':
      atLeast(1);
      return true;
    case 'min':
      quick.min = Math.max(quick.min, first as number);
      return limit('number', first);
    case 'max':
      quick.max = Math.min(quick.max, first as number);
      return limit('number', first);
    case 'minLength':
      atLeast(first);
      return limit('string', first);
    case 'maxLength':
      atMost(first);
      return limit('string', first);
    case 'isLength':
      atLeast(first);
      atMost(second ?? Infinity);
      return limit('string', first, second ?? 0);
    default:
      return false;
  }
}

/** Gives nothing unless every one of the rules can be folded in. */
export function quickRules(rules: Rule[]): QuickRules | undefined {
  const quick: QuickRules = {
    is: undefined,
    min: -Infinity,
    max: Infinity,
    minLength: 0,
    maxLength: Infinity,
    type: undefined,
  };
  return rules.every((rule) => fold(quick, rule)) ? quick : undefined;
}

/** True only of a value that the rules accept. Any other is left to the rules themselves. */
export function surelyPasses(quick: QuickRules, value: unknown): boolean {
  if (typeof value === 'string') {
    return (
      quick.type !== 'number' &&
      !quick.is &&
      value.length >= quick.minLength &&
      value.length <= quick.maxLength
    );
  }
  if (typeof value === 'number') {
    return (
      quick.type !== 'string' && value >= quick.min && value <= quick.max && (!quick.is || quick.is(value))
    );
  }
  return typeof value === 'boolean' && !quick.type && (!quick.is || quick.is(value));
}
