import { REDACTED } from './schema/secrets.js';
import type { SecretTest } from './schema/types.js';
import { isPlainRecord } from './values.js';

/** Anything shorter is no secret, and would turn up inside ordinary words. */
const MIN_SECRET_LENGTH = 8;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const NAMED_VALUE = /(?<![\w-])([\w-]{1,40})("\s?:\s?"|=["']?)([^"'\s&,;]+)/g;

/** Replaces `token` inside the strings of JSON text, leaving the text valid. */
export function withoutToken(json: string, token: string | undefined): string {
  if (!token || token.length < MIN_SECRET_LENGTH || !json.includes(JSON.stringify(token).slice(1, -1)))
    return json;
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
    return scrubbed.replace(NAMED_VALUE, (whole, name: string, joint: string) =>
      isSecret(name) ? name + joint + REDACTED : whole,
    );
  };
}
