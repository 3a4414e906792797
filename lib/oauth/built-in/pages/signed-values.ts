import { createHmac, timingSafeEqual } from 'node:crypto';
import { MINUTE_MS } from '../../../utils/durations.js';
import type { Settings } from '../options.js';

/** How long a form or a sign-in lasts. */
export const LIFETIME_MS = 30 * MINUTE_MS;

/** State that the browser carries in a form or a cookie, so that nothing is stored. It can be read, but not altered. */
export function signedValues<T>({ secret, resource }: Settings, purpose: string) {
  const signatureOf = (body: string) =>
    createHmac('sha256', secret).update(`oauth-${purpose}:v2 ${resource} ${body}`).digest();

  return {
    sign(value: T): string {
      const json = JSON.stringify({ value, expiresAt: Date.now() + LIFETIME_MS });
      const body = Buffer.from(json).toString('base64url');
      return `${body}.${signatureOf(body).toString('base64url')}`;
    },

    /** Returns `undefined` for text that was not signed for this purpose. */
    read(signed: string | null | undefined): { value: T; isExpired: boolean } | undefined {
      const [body = '', sent = ''] = signed?.split('.') ?? [];
      const [expected, actual] = [signatureOf(body), Buffer.from(sent, 'base64url')];
      if (actual.length !== expected.length || !timingSafeEqual(actual, expected)) return undefined;

      const json = Buffer.from(body, 'base64url').toString();
      const { value, expiresAt } = JSON.parse(json) as { value: T; expiresAt: number };
      return { value, isExpired: Date.now() >= expiresAt };
    },
  };
}
