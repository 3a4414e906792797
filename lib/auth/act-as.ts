import { type IncomingHttpHeaders, validateHeaderName, validateHeaderValue } from 'node:http';
import type { Channel } from '../http/channel.js';
import { isRecord } from '../utils/values.js';

/** Other headers, such as a tenant's id, may be ordinary data in a result. */
const CREDENTIAL_HEADER = /auth|token|key|secret|cookie|session|jwt|signature|credential|assertion/;

export const isCredentialHeader = (name: string): boolean => CREDENTIAL_HEADER.test(name);

/** The values of cookies, or a header's value without its scheme. */
function credentialsIn(name: string, value: string): string[] {
  if (name === 'cookie') return value.split(';').map((pair) => pair.slice(pair.indexOf('=') + 1).trim());
  return isCredentialHeader(name) ? [value.replace(/^\w+ +/, '')] : [];
}

/** Replaces the caller's credential with the headers that `actAs` returned. Returns the original headers. */
export function replaceCredential({ request, credentials }: Channel, given: unknown): IncomingHttpHeaders {
  const entries = isRecord(given) ? Object.entries(given) : [];
  if (
    entries.length === 0 ||
    !entries.every((entry): entry is [string, string] => typeof entry[1] === 'string')
  )
    throw new Error("`auth.actAs` must give headers as strings, such as { authorization: 'Bearer …' }.");
  const { headers } = request;
  const own = { ...headers };
  delete headers.authorization;
  delete headers.cookie;
  for (const [name, value] of entries) {
    credentials.push(...credentialsIn(name.toLowerCase(), value));
    validateHeaderName(name);
    validateHeaderValue(name, value);
    headers[name.toLowerCase()] = value;
  }
  return own;
}
