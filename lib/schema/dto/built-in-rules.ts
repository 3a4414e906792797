import * as classValidator from 'class-validator';
import { attempt, cached } from '../json.js';
import { inlineValidator, rulesOf, type Rule } from './rules.js';

type DecoratorFactory = (options: object) => PropertyDecorator;

const factories = new Map<string, unknown>([
  ...Object.entries(classValidator)
    .filter(([name]) => /^[A-Z][a-z]/.test(name))
    .map(([name, factory]): [string, unknown] => [name.toLowerCase(), factory]),
  ['islength', classValidator.Length],
]);

const references = new Map<string, Rule | null>();
const verdicts = new WeakMap<Rule, boolean>();

/** The rule that the library's own decorator of this name registers. */
function referenceFor(name: string): Rule | null {
  class Reference {}
  const factory = factories.get(name.toLowerCase()) as DecoratorFactory | undefined;
  attempt(() => factory?.({})(Reference.prototype, 'field'));
  const rules = rulesOf(Reference, {}).get('field');
  return rules?.checks[0] ?? rules?.defined[0] ?? null;
}

function wordingOf(rule: Rule, constraints: unknown[] | undefined): string | undefined {
  const args = { targetName: '', property: '', object: {}, value: '', constraints: constraints as unknown[] };
  const wording = attempt(() => inlineValidator(rule)?.defaultMessage?.(args));
  return rule.each && typeof wording === 'string' ? wording.replace('each value in ', '') : wording;
}

/** An app may give its own rule a name such as `matches`, so the library's wording is required as well as its name. */
function judge(rule: Rule): boolean {
  const { name, constraints } = rule;
  const reference = name === undefined ? null : cached(references, name, referenceFor);
  const wording = reference && reference.name === name && wordingOf(reference, constraints);
  return Boolean(wording) && wording === wordingOf(rule, constraints);
}

export const isBuiltIn = (rule: Rule): boolean => cached(verdicts, rule, judge);
