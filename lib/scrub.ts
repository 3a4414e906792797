import { REDACTED } from './schema/secrets.js';
import type { SecretTest } from './schema/types.js';
import { isPlainRecord } from './values.js';

/** Anything shorter is no secret, and would turn up inside ordinary words. */
const MIN_SECRET_LENGTH = 8;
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

function collectSecrets(
  value: unknown,
  isSecret: SecretTest,
  found: Set<string>,
  isUnderSecret: boolean,
): void {
  if (typeof value === 'string') {
    if (isUnderSecret && value.length >= MIN_SECRET_LENGTH) found.add(value);
  } else if (Array.isArray(value)) {
    for (const item of value) collectSecrets(item, isSecret, found, isUnderSecret);
  } else if (isPlainRecord(value)) {
    for (const name in value) collectSecrets(value[name], isSecret, found, isSecret(name));
  }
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
  const secrets = new Set<string>();
  collectSecrets(token, isSecret, secrets, true);
  collectSecrets(args, isSecret, secrets, false);
  return (text) => {
    let scrubbed = text;
    for (const secret of secrets) scrubbed = scrubbed.replaceAll(secret, REDACTED);
    return withoutNamedSecrets(scrubbed, isSecret);
  };
}
