import { attempt } from '../../../utils/values.js';
import type { Check } from './checks.js';
import type { Validation } from './validation.js';

export interface LoopedProperty {
  property: string;
  /** Whether a missing or null value is known to pass. */
  optional: boolean;
  /** Whether all its rules are class-validator's own and apply to the whole value, so that they can run twice. */
  isSimple: boolean;
  checks: Check[];
}

export type PropertyLoop = (object: object, run: Validation) => void;

/**
 * Compiles a function that calls `validate` for each property, except those that plainly pass. One loop for all classes
 * would take twice as long, since V8 inlines a rule only where the same one is always called. The source has nothing
 * in it but the names of the class's properties.
 */
export function compilePropertyLoop<Property extends LoopedProperty>(
  properties: Property[],
  validate: (property: Property, object: object, value: unknown, run: Validation) => void,
): PropertyLoop {
  const rules: Check['passes'][] = [];
  const steps = properties.map(({ property, optional, isSimple, checks }, at) => {
    const tests = isSimple
      ? checks.map(({ passes }) => `rule${rules.push(passes) - 1}(value, object) === true`)
      : ['false'];
    return `
      value = object[${JSON.stringify(property)}];
      if (!(value === undefined || value === null ? ${optional} : ${tests.join(' && ') || 'true'}))
        validate(properties[${at}], object, value, run);`;
  });
  const names = rules.map((_, at) => `rule${at}`);
  const source = `return (object, run) => { let value; ${steps.join('')} };`;
  // oxlint-disable-next-line no-implied-eval
  const create = attempt(() => new Function('properties', 'validate', ...names, source));
  if (create) return create(properties, validate, ...rules) as PropertyLoop;
  // Node runs with `--disallow-code-generation-from-strings`.
  return (object, run) => {
    for (const each of properties) validate(each, object, Reflect.get(object, each.property), run);
  };
}
