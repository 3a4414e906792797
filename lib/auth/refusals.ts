import { HttpStatus } from '@nestjs/common';
import type { Channel } from '../http/channel.js';
import type { OAuthGate } from '../mcp-oauth.js';
import { type Answer, errorAnswer, refusalCode } from '../protocol/answer.js';
import { isRecord } from '../utils/values.js';
import type { Caller } from './caller.js';

/** The code by which a model and the audit trail know an HTTP status. */
export function codeOfStatus(status: number): string {
  if (status === 403) return 'PERMISSION_DENIED';
  return HttpStatus[status] ?? `HTTP_${status}`;
}

/** A refusal of the HTTP request itself, with the body that Nest would give it. */
export function httpRefusal(
  channel: Channel,
  oauth: OAuthGate | undefined,
  status: number,
  body: unknown,
): Answer {
  const challenge =
    status === 401 && (oauth?.challenge(channel.bearerToken !== undefined, channel.request.url) ?? 'Bearer');
  return {
    outcome: codeOfStatus(status),
    status,
    headers: challenge ? { 'WWW-Authenticate': challenge } : undefined,
    body: isRecord(body) ? body : { statusCode: status, message: body },
  };
}

/** Whether the permissions `held` are enough for something that needs `required`. */
export function isPermitted(caller: Caller, held: readonly string[], required: readonly string[]): boolean {
  // An OAuth caller reaches a tool without permissions only through the default scope.
  if (required.length === 0) return caller.oauth?.holdsDefaultScope ?? true;
  return required.every((name) => held.includes(name));
}

export function lacksPermission(
  channel: Channel,
  oauth: OAuthGate | undefined,
  caller: Caller,
  held: readonly string[],
  required: readonly string[],
): Answer {
  const needed = required.length === 0 && oauth?.defaultScope ? [oauth.defaultScope] : required;
  const missing = required.length === 0 ? needed : needed.filter((name) => !held.includes(name));
  const message =
    missing.length > 0
      ? `Token lacks required scope: ${missing.join(', ')}.`
      : 'No OAuth scope reaches this tool.';
  const error = { code: refusalCode(403, channel.modern), message };
  const challenge =
    caller.oauth && needed.length > 0 && oauth?.stepUpChallenge(caller.oauth, needed, channel.request.url);
  return {
    ...errorAnswer(caller.oauth ? 403 : 200, error, codeOfStatus(403)),
    appStatus: 403,
    headers: challenge ? { 'WWW-Authenticate': challenge } : undefined,
  };
}
