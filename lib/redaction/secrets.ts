import { isRecord } from '../utils/values.js';
import { cached, mapValues } from '../schema/model/json.js';
import type { SecretTest } from '../schema/model/types.js';

export const REDACTED = '[redacted]';

const SECRET_NAMES = [
  'password',
  'passwordHash',
  'secret',
  'clientSecret',
  'webhookSecret',
  'apiKey',
  'token',
  'accessToken',
  'refreshToken',
  'idToken',
  'oauthToken',
  'sessionToken',
  'privateKey',
  'authorization',
  'cookie',
];

const REMEMBERED_NAMES = 2048;
const REMEMBERED_LENGTH = 64;

const tests = new Map<string, SecretTest>();

/** One spelling for `apiKey`, `API_KEY` and `api-key`. */
export function foldName(name: string): string {
  return name.replace(/[^\p{L}\p{N}]+/gu, '').toLowerCase();
}

/**
 * Recognises the usual names of secrets and `extra`, less `reveal`: whole, in any case or separator style.
 *
 * @example secretTest(['ssn'], ['apiKey'])('Refresh-Token') // true
 */
export function secretTest(extra: readonly string[], reveal: readonly string[]): SecretTest {
  // Tools with the same lists share one test, and with it what has been worked out for their outputs.
  return cached(tests, JSON.stringify([extra, reveal]), () => makeTest(extra, reveal));
}

function makeTest(extra: readonly string[], reveal: readonly string[]): SecretTest {
  const secrets = new Set([...SECRET_NAMES, ...extra].map(foldName));
  for (const name of reveal) secrets.delete(foldName(name));
  const verdicts = new Map<string, boolean>();
  return (name) => {
    let verdict = verdicts.get(name);
    if (verdict === undefined) {
      verdict = secrets.has(foldName(name));
      if (verdicts.size >= REMEMBERED_NAMES) verdicts.clear();
      if (name.length <= REMEMBERED_LENGTH) verdicts.set(name, verdict);
    }
    return verdict;
  };
}

/**
 * A deep copy of plain JSON in which the strings under secret names are replaced.
 *
 * @example redactSecrets({ user: { password: 'x' } }, isSecret) // { user: { password: '[redacted]' } }
 */
export function redactSecrets(json: unknown, isSecret: SecretTest): unknown {
  const copy = (value: unknown, secret: boolean): unknown => {
    if (typeof value === 'string') return secret ? REDACTED : value;
    if (Array.isArray(value)) return value.map((item) => copy(item, secret));
    return isRecord(value) ? mapValues(value, (field, name) => copy(field, isSecret(name))) : value;
  };
  return copy(json, false);
}
