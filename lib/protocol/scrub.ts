import type { SecretTest } from '../schema/types.js';
import { isRecord } from '../values.js';

const REDACTED = '[redacted]';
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

function* secretsIn(value: unknown, isSecret: SecretTest, isUnderSecret = false): Generator<string> {
  if (typeof value === 'string' && isUnderSecret) yield value;
  else if (Array.isArray(value)) for (const item of value) yield* secretsIn(item, isSecret, isUnderSecret);
  else if (isRecord(value))
    for (const name of Object.keys(value)) yield* secretsIn(value[name], isSecret, isSecret(name));
}

/** For an error's prose: removes the caller's token, secrets among the arguments, and `password=…` and its like. */
export function scrubText(
  text: string,
  isSecret: SecretTest,
  token: string | undefined,
  args: unknown,
): string {
  let scrubbed = text.replace(NAMED_VALUE, (whole, name: string, joint: string) =>
    isSecret(name) ? name + joint + REDACTED : whole,
  );
  for (const secret of [token ?? '', ...secretsIn(args, isSecret)]) {
    if (secret.length >= MIN_SECRET_LENGTH) scrubbed = scrubbed.replaceAll(secret, REDACTED);
  }
  return scrubbed;
}
