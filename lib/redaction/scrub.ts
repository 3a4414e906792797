import { REDACTED } from './secrets.js';
import type { SecretTest } from '../schema/model/types.js';
import { isPlainRecord } from '../utils/values.js';

/** Anything shorter is no secret, and would turn up inside ordinary words. */
const MIN_SECRET_LENGTH = 8;
/** A text that may hold more is a dump of the arguments, and searching it for each would take too long. */
const MAX_SECRETS_IN_TEXT = 100;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const NAME = /(?<![\w-])([\w-]{1,40})(?:"\s?:\s?"|=["']?)/g;
const VALUE_AFTER: Record<string, RegExp> = {
  '"': /[^"\\]*(?:\\.[^"\\]*)*/y,
  "'": /[^']*/y,
  '=': /[^"'\s&,;]*/y,
};

/** Replaces `token` inside the strings of JSON text, leaving the text valid. */
export function withoutToken(json: string, token: string | undefined): string {
  if (!token || token.length < MIN_SECRET_LENGTH || token.length > json.length) return json;
  if (!json.includes(JSON.stringify(token).slice(1, -1))) return json;
  return json.replace(JSON_STRING, (literal) =>
    JSON.stringify((JSON.parse(literal) as string).replaceAll(token, REDACTED)),
  );
}

type SecretsByEnding = Map<string, Set<string>>;

function collectSecrets(
  value: unknown,
  isSecret: SecretTest,
  found: SecretsByEnding,
  isUnderSecret: boolean,
): void {
  if (typeof value === 'string') {
    if (!isUnderSecret || value.length < MIN_SECRET_LENGTH) return;
    const ending = value.slice(-MIN_SECRET_LENGTH);
    found.set(ending, (found.get(ending) ?? new Set<string>()).add(value));
  } else if (Array.isArray(value)) {
    for (const item of value) collectSecrets(item, isSecret, found, isUnderSecret);
  } else if (isPlainRecord(value)) {
    for (const name in value) collectSecrets(value[name], isSecret, found, isSecret(name));
  }
}

/** The secrets whose ending is in the text, found in one pass: a bulk call may hold thousands, and report on each. */
function suspectsIn(text: string, secrets: SecretsByEnding): string[] | undefined {
  const groups = new Set<Set<string>>();
  let count = 0;
  for (let end = MIN_SECRET_LENGTH; secrets.size > 0 && end <= text.length; end++) {
    const group = secrets.get(text.slice(end - MIN_SECRET_LENGTH, end));
    if (!group || groups.has(group)) continue;
    if ((count += group.size) > MAX_SECRETS_IN_TEXT) return undefined;
    groups.add(group);
  }
  // Longest first, or a secret that is part of another would leave the rest of that one.
  return [...groups].flatMap((group) => [...group]).sort((a, b) => b.length - a.length);
}

/** Replaces the value in `password=…` and `"password":"…"`. Other values are searched too: one may be a URL. */
export function withoutNamedSecrets(text: string, isSecret: SecretTest): string {
  let cleared = '';
  let copiedTo = 0;
  for (const { 0: opening, 1: name, index } of text.matchAll(NAME)) {
    if (index < copiedTo || !isSecret(name!)) continue;
    const value = VALUE_AFTER[opening.at(-1)!]!;
    const start = (value.lastIndex = index + opening.length);
    if (value.exec(text)![0] === '') continue;
    cleared += text.slice(copiedTo, start) + REDACTED;
    copiedTo = value.lastIndex;
  }
  return cleared + text.slice(copiedTo);
}

/** Clears prose of the caller's token, of secrets among the arguments, and of `password=…` and its like. */
export function textScrubber(
  isSecret: SecretTest,
  token: string | undefined,
  args: unknown,
): (text: string) => string {
  const secrets: SecretsByEnding = new Map();
  collectSecrets(token, isSecret, secrets, true);
  collectSecrets(args, isSecret, secrets, false);
  return (text) => {
    const scrubbed =
      suspectsIn(text, secrets)?.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text) ??
      REDACTED;
    return withoutNamedSecrets(scrubbed, isSecret);
  };
}
