import { randomBytes } from 'node:crypto';
import { sha256 } from '../../sha256.js';

const CHECK_LENGTH = 8;

function randomText(): string {
  return randomBytes(24).toString('base64url');
}

export function newAccessToken(prefix: string): string {
  return prefix + randomBytes(32).toString('base64url');
}

/**
 * A refresh token is `family.secret`, and its successors keep the family. So one record for each grant recognises
 * every token that it ever replaced, however often the client refreshes.
 */
export function newRefreshToken(prefix: string, replaced?: string): string {
  const family = (replaced && familyOf(replaced)) ?? prefix + randomText();
  return withCheck(`${family}.${randomText()}`);
}

/** Gives `undefined` for a mangled token, which must not pass for a reused one and end the grant. */
export function familyOf(refreshToken: string): string | undefined {
  const isIntact = withCheck(refreshToken.slice(0, -CHECK_LENGTH)) === refreshToken;
  return isIntact ? refreshToken.split('.')[0] : undefined;
}

function withCheck(text: string): string {
  return text + sha256(text).slice(0, CHECK_LENGTH);
}
