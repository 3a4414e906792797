import { nested, never, REVEALED, type Secrecy, SECRET, stricter } from './secrecy.js';
import { foldName } from './secret-names.js';

/** What a field is in a pair such as `{ key: 'SMTP_PASSWORD', value }` or `{ name, value, isSecret: true }`. */
export type PairRole = 'key' | 'name' | 'flag' | 'value';

const ROLES: [RegExp, PairRole][] = [
  [/(?:^| )(?:values?|val)$/, 'value'],
  [
    /(?:^| )key$|^(?:field|property|path|header|setting|variable|param|parameter|attribute)(?: name)?$/,
    'key',
  ],
  [/^(?:(?:config|option|var|env|key|display) )?name$|^label$/, 'name'],
  [/^(?:is )?(?:secret|sensitive)$/, 'flag'],
];

export const pairRoleOf = (words: string): PairRole | undefined =>
  ROLES.find(([pattern]) => pattern.test(words))?.[1];

/** The secrecy of a pair's value, given that of a field of this name. */
export function secrecyAsPair(
  { hidesText, hidesNumber, inside }: Secrecy,
  name: string,
  role: PairRole,
): Secrecy {
  return {
    // `{ label: 'API key', value: 'api_key' }` is a choice in a form.
    hidesText: (text) => hidesText(text) && (role === 'flag' || foldName(text) !== foldName(name)),
    // `{ name: 'password', value: 42 }` is a bar of a chart.
    hidesNumber: role === 'name' ? never : hidesNumber,
    // No output schema could foresee a mark in place of a number inside the value.
    inside: inside && nested(inside.hidesText),
  };
}

/** Combines the secrecy of a value's own field name with the one that the rest of its pair gives it. */
export const secrecyOfValue = (own: Secrecy | undefined, given: Secrecy | undefined): Secrecy | undefined =>
  !given || own === SECRET || own === REVEALED ? own : stricter(given, own);
