import * as classValidator from 'class-validator';
import type { ValidatorConstraintInterface } from 'class-validator';
import { attempt, cached } from '../../utils/values.js';
import { argumentsFor, type Rule, rulesOf } from './rules.js';

type DecoratorFactory = (options: object) => PropertyDecorator;

const factories = new Map<string, unknown>([
  ...Object.entries(classValidator)
    .filter(([name]) => /^[A-Z][a-z]/.test(name))
    .map(([name, factory]): [string, unknown] => [name.toLowerCase(), factory]),
  ['islength', classValidator.Length],
]);

/** The validator that the library's own decorator of a name registers. */
interface Reference {
  validator: ValidatorConstraintInterface;
  /** Its message where there are no constraints, as with most rules. */
  bareWording: unknown;
}

const references = new Map<string, Reference | null>();
const stockValidators = new WeakMap<Rule, ValidatorConstraintInterface | null>();

/** The source of the class that class-validator wraps around a validator object. Its name does not survive minifying. */
const WRAPPER_SOURCE = (() => {
  class Probe {}
  classValidator.IsString()(Probe.prototype, 'field');
  const [rule] = classValidator.getMetadataStorage().getTargetValidationMetadatas(Probe, '', false, false);
  return String(rule!.constraintCls);
})();

/** The validator of a rule that was registered as an object. A class may need the app's container, so gives none. */
export function inlineValidator({ constraintCls }: Rule): ValidatorConstraintInterface | undefined {
  // The wrapper keeps no state, so its prototype will do. Each has its own hidden class, which makes `Reflect.get`
  // faster than a property access that V8 tries to cache.
  const isInline = constraintCls && Function.prototype.toString.call(constraintCls) === WRAPPER_SOURCE;
  return isInline ? (Reflect.get(constraintCls, 'prototype') as ValidatorConstraintInterface) : undefined;
}

function wordingOf(validator: ValidatorConstraintInterface, constraints: unknown[] | undefined): unknown {
  const args = { targetName: '', property: '', object: {}, value: '', constraints: constraints as unknown[] };
  return attempt(() => Reflect.get(validator, 'defaultMessage')?.call(validator, args));
}

function referenceFor(name: string): Reference | null {
  class Probe {}
  const factory = factories.get(name.toLowerCase()) as DecoratorFactory | undefined;
  attempt(() => factory?.({})(Probe.prototype, 'field'));
  const rules = rulesOf(Probe, {}).get('field');
  const rule = rules?.checks[0] ?? rules?.defined[0];
  const validator = rule?.name === name ? inlineValidator(rule) : undefined;
  return validator ? { validator, bareWording: wordingOf(validator, undefined) } : null;
}

/** An app may name its own rule `matches` too, so a rule counts as built-in only if its message is also the same. */
function findStockValidator(rule: Rule): ValidatorConstraintInterface | null {
  const { name, constraints } = rule;
  const reference = name === undefined ? null : cached(references, name, referenceFor);
  const own = reference && inlineValidator(rule);
  if (!own) return null;
  const expected = constraints ? wordingOf(reference.validator, constraints) : reference.bareWording;
  const wording = wordingOf(own, constraints);
  const bare = rule.each && typeof wording === 'string' ? wording.replace('each value in ', '') : wording;
  return expected && bare === expected ? reference.validator : null;
}

export const isBuiltIn = (rule: Rule): boolean => cached(stockValidators, rule, findStockValidator) !== null;

/** Whether a built-in rule refuses a missing or null value. The app's own rules may do I/O, so they are not run. */
export function surelyRefuses(rule: Rule, value: null | undefined): boolean {
  const validator = rule.validateIf ? null : cached(stockValidators, rule, findStockValidator);
  return validator !== null && !attempt(() => validator.validate(value, argumentsFor(rule, {}, value)));
}
