import {
  getMetadataStorage,
  type ValidationArguments,
  type ValidatorConstraintInterface,
} from 'class-validator';
import { inlineValidator, isBuiltIn } from '../../dto/built-in-rules.js';
import { keywordsOf } from '../../dto/rule-keywords.js';
import { argumentsFor, messageOf, type Rule } from '../../dto/rules.js';
import { ISO_DATE, oneOf } from '../../model/wording.js';

/** One constraint, ready to run. The validator is class-validator's own, or the app's. */
export interface Check {
  rule: Rule;
  each: boolean;
  passes: (value: unknown, object: object) => unknown;
  explain: (value: unknown, object: object) => string;
}

/** `@ArrayUnique` calls `indexOf` for every item, which on a long list would hold up the process for minutes. */
class IndexedList extends Array<unknown> {
  #firstAt?: Map<unknown, number>;

  override indexOf(item: unknown): number {
    if (!this.#firstAt) {
      this.#firstAt = new Map();
      for (let index = this.length - 1; index >= 0; index--) this.#firstAt.set(this[index], index);
    }
    return Number.isNaN(item) ? -1 : (this.#firstAt.get(item) ?? -1);
  }
}

const LONG_LIST = 100;

/** The library's rules read nothing but their constraints, so one object of arguments serves every call. */
function builtInTest(rule: Rule, validator: ValidatorConstraintInterface): Check['passes'] {
  const args = { constraints: rule.constraints } as ValidationArguments;
  const indexes = rule.name === 'arrayUnique';
  return (value) => {
    try {
      return validator.validate(
        indexes && Array.isArray(value) && value.length > LONG_LIST ? IndexedList.from(value) : value,
        args,
      );
    } catch {
      // `maxDecimalPlaces` throws on 1e-7, for one.
      return false;
    }
  };
}

/** Replaces those of class-validator's messages that do not say what JSON to send. */
function betterWording(rule: Rule): string | undefined {
  if (rule.message) return undefined;
  const { enum: values, description } = keywordsOf(rule);
  if (rule.name === 'isDate') return `must be ${ISO_DATE}`;
  if (rule.name === 'isNumber')
    return `must be a number${description ? ` with ${description.toLowerCase()}` : ''}`;
  if (rule.name === 'isStrongPassword') return `is not strong enough. ${description}`;
  return values && `must be ${oneOf(values.filter((value) => value !== null))}`;
}

export function checksOf(rule: Rule, targetName: string): Check[] {
  const argumentsOf = (value: unknown, object: object): ValidationArguments =>
    argumentsFor(rule, object, value, targetName);
  const builtIn = isBuiltIn(rule);
  const wording = builtIn ? betterWording(rule) : undefined;
  const registered = rule.constraintCls
    ? getMetadataStorage().getTargetValidatorConstraints(rule.constraintCls)
    : [];

  return registered.map((constraint): Check => {
    const inline = inlineValidator(rule);
    let instance = builtIn ? inline : undefined;
    // Asking the container searches every validator in the app, so the instance is cached. One of a class is cached for
    // just this validation, since plans outlive an app, and the next app has another container.
    const validator = (): ValidatorConstraintInterface => {
      if (!instance && !inline) queueMicrotask(() => (instance = undefined));
      return (instance ??= constraint.instance);
    };
    return {
      rule,
      each: rule.each === true,
      passes: builtIn
        ? builtInTest(rule, validator())
        : (value, object) =>
            validator().validate(
              value,
              argumentsOf(rule.each ? (object as Record<string, unknown>)[rule.propertyName] : value, object),
            ),
      explain: (value, object) => wording ?? messageOf(rule, validator(), argumentsOf(value, object)),
    };
  });
}
