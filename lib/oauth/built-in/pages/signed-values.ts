import { createHmac, timingSafeEqual } from 'node:crypto';
import type { AuthorizationRequest } from '../authorization-request.js';
import { MINUTE_MS } from '../../../utils/durations.js';
import type { Settings } from '../options.js';

/** What a consent screen showed, and to whom. The form carries it, so nothing is stored until the person allows. */
export interface Ticket {
  userId: string;
  request: AuthorizationRequest;
}

const TICKET_TTL_MS = 30 * MINUTE_MS;

export function signTicket(settings: Settings, ticket: Ticket): string {
  const json = JSON.stringify({ ...ticket, expiresAt: Date.now() + TICKET_TTL_MS });
  const body = Buffer.from(json).toString('base64url');
  return `${body}.${signature(settings, body).toString('base64url')}`;
}

/** Gives `undefined` for a ticket that was altered or has expired. */
export function readTicket(settings: Settings, signed: unknown): Ticket | undefined {
  const [body = '', sent = ''] = typeof signed === 'string' ? signed.split('.') : [];
  const expected = signature(settings, body);
  const actual = Buffer.from(sent, 'base64url');
  if (actual.length !== expected.length || !timingSafeEqual(actual, expected)) return undefined;

  const json = Buffer.from(body, 'base64url').toString();
  const ticket = JSON.parse(json) as Ticket & { expiresAt: number };
  return Date.now() < ticket.expiresAt ? ticket : undefined;
}

function signature({ secret, resource }: Settings, body: string): Buffer {
  return createHmac('sha256', secret).update(`oauth-consent:v1 ${resource} ${body}`).digest();
}
