import {
  getMetadataStorage,
  type MetadataStorage,
  type ValidationArguments,
  type ValidatorConstraintInterface,
  type ValidatorOptions,
} from 'class-validator';
import { attempt, cached } from '../../utils/values.js';
import type { Class } from '../model/types.js';
import { classChain } from './reflection.js';

export type Condition = (object: object, value: unknown) => unknown;

/** One of class-validator's decorators on one property. */
export interface Rule {
  type: string;
  name?: string;
  propertyName: string;
  constraints?: unknown[];
  constraintCls?: new () => ValidatorConstraintInterface;
  each?: boolean;
  message?: string | ((args: ValidationArguments) => string);
  validateIf?: Condition;
}

/** A property's rules, by kind. */
export interface PropertyRules {
  /** `@IsOptional` and `@ValidateIf`. */
  conditions: Condition[];
  /** Whether `@IsOptional` is the only condition, if there is one. */
  plain: boolean;
  /** `@IsDefined`, which runs even under the `skip…` options. */
  defined: Rule[];
  checks: Rule[];
  nested: boolean;
  nestedEach: boolean;
  awaited: boolean;
}

export const noRules = (): PropertyRules => ({
  conditions: [],
  plain: true,
  defined: [],
  checks: [],
  nested: false,
  nestedEach: false,
  awaited: false,
});

/** class-validator scans every class of the app to find ancestors, so it gets a storage with only those. */
function storageFor(target: Class): MetadataStorage {
  const storage = getMetadataStorage() as unknown as { validationMetadatas: Map<Class, unknown[]> };
  const narrowed = Object.create(storage) as typeof storage;
  narrowed.validationMetadatas = new Map();
  for (const owner of classChain(target))
    narrowed.validationMetadatas.set(owner, storage.validationMetadatas.get(owner) ?? []);
  return narrowed as unknown as MetadataStorage;
}

/** The rules that class-validator would apply to an instance under these options, inherited ones included. */
export function rulesOf(target: Class, options: ValidatorOptions): Map<string, PropertyRules> {
  const { always = false, strictGroups = false, groups } = options;
  const byProperty = new Map<string, PropertyRules>();
  const found = storageFor(target).getTargetValidationMetadatas(target, '', always, strictGroups, groups);
  for (const rule of found as unknown as Rule[]) {
    const rules = cached(byProperty, rule.propertyName, noRules);
    switch (rule.type) {
      case 'customValidation':
        rules.checks.push(rule);
        break;
      case 'conditionalValidation':
        rules.conditions.push(rule.constraints?.[0] as Condition);
        rules.plain &&= rule.name === 'isOptional';
        break;
      case 'isDefined':
        rules.defined.push(rule);
        break;
      case 'nestedValidation':
        rules.nested = true;
        rules.nestedEach = rule.each === true;
        break;
      case 'promiseValidation':
        rules.awaited = true;
    }
  }
  return byProperty;
}

/** Whether the options let this value past every rule but `@IsDefined`. */
export function isSkipped(value: unknown, options: ValidatorOptions): boolean {
  if (value === undefined)
    return options.skipUndefinedProperties === true || options.skipMissingProperties === true;
  return value === null && (options.skipNullProperties === true || options.skipMissingProperties === true);
}

export function argumentsFor(
  rule: Rule,
  object: object,
  value: unknown,
  targetName = '',
): ValidationArguments {
  return {
    targetName,
    property: rule.propertyName,
    object,
    value,
    constraints: rule.constraints as unknown[],
  };
}

/** A rule's message with its tokens filled in, less the name of the field: `must not be less than 1`. */
export function messageOf(
  rule: Rule,
  validator: ValidatorConstraintInterface | undefined,
  args: ValidationArguments,
): string {
  const template = rule.message || attempt(() => validator?.defaultMessage?.(args));
  const text: unknown = typeof template === 'function' ? attempt(() => template(args)) : template;
  if (typeof text !== 'string' || !text) return 'is not valid';
  const fill = (token: string, name: string, index?: string): string => {
    if (name === 'property') return args.property;
    if (name === 'target') return args.targetName;
    const value: unknown = index ? args.constraints?.[Number(index) - 1] : args.value;
    if (Array.isArray(value) && index) return value.join(', ');
    if (value instanceof Date) return value.toJSON();
    return index || typeof value !== 'object' ? (attempt(() => String(value)) ?? token) : token;
  };
  const filled = text
    .replace(/\$(property|target|value|constraint(\d+))/g, fill)
    .replace(/^each value in /, '');
  const rest = filled.slice(args.property.length + 1);
  return filled.startsWith(`${args.property} `) && /^(must|should|is|has) /.test(rest) ? rest : filled;
}
