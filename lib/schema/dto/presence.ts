import type { ValidatorOptions } from 'class-validator';
import { attempt } from '../../utils/values.js';
import { surelyRefuses } from './built-in-rules.js';
import type { Field } from './fields.js';
import { type Condition, isSkipped } from './rules.js';

const SAMPLES = ['', 'text', 0, 1, false, true, [], {}];

/** Runs a condition on an object that has only this value. Returns undefined if it reads another field. */
function probe(condition: Condition, property: string, value: unknown): boolean | undefined {
  let looksAround = false;
  const look = (key: string | symbol): boolean => !(looksAround ||= key !== property);
  const object = new Proxy(
    {},
    {
      get: (_, key) => (look(key) ? value : undefined),
      has: (_, key) => look(key),
      ownKeys: () => (look(''), []),
    },
  );
  const applies = attempt(() => Boolean(condition(object, value)));
  return looksAround ? undefined : applies;
}

/** Whether a `@ValidateIf` turns the rules off for more than a missing or null value. */
export function isConditional({ property, rules }: Field): boolean {
  return (
    !rules.plain &&
    rules.conditions.some((condition) => SAMPLES.some((value) => probe(condition, property, value) !== true))
  );
}

/** Whether the validators accept a missing or null value. `unknown` if only the app's own rules could refuse it. */
export function verdictOn(
  value: null | undefined,
  { property, rules, swagger }: Field,
  options: ValidatorOptions,
): 'accepted' | 'refused' | 'unknown' {
  if (rules.conditions.some((condition) => rules.plain || probe(condition, property, value) !== true))
    return 'accepted';
  if (rules.defined.some((rule) => !rule.validateIf)) return 'refused';
  if (isSkipped(value, options)) return 'accepted';
  if (rules.checks.some((rule) => surelyRefuses(rule, value))) return 'refused';
  // class-validator skips a missing nested object, and the method would then fail on it.
  if (rules.nested) return value === undefined && swagger?.required === false ? 'accepted' : 'refused';
  return 'unknown';
}
