import { ServiceUnavailableException, UnauthorizedException } from '@nestjs/common';
import { createRemoteJWKSet, decodeJwt, errors, jwtVerify } from 'jose';
import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import { logger } from '../../utils/logger.js';
import { TokenCache } from '../token-cache.js';
import { withoutTrailingSlash } from '../urls.js';
import { discoverKeysUrl } from './discovery.js';

interface VerifierSettings {
  issuer: string;
  audience: string;
  jwksUri?: string;
  scopePrefix?: string;
}

interface VerifiedToken {
  claimsJson: string;
  scopes: string[];
  expiresAt: number;
}

/** How long a signature is trusted unchecked, which is how long a withdrawn key outlives the key set. */
const RECHECK_MS = 60_000;
/** The least time between two fetches of the key set for tokens with an unknown key. */
const KEY_COOLDOWN_MS = 1000;
/** For `nbf` only: a token is often used in the second that it was made, by another clock. */
const CLOCK_SKEW_S = 30;

/** Gives `undefined` for a token that does not claim to be this issuer's. */
export function jwtVerifier(
  settings: VerifierSettings,
): (token: string) => Promise<VerifiedToken | undefined> {
  const { issuer, audience, scopePrefix = '' } = settings;
  const keyFor = issuerKeys(settings);
  const verified = new TokenCache<VerifiedToken>();

  return async (token) => {
    const known = verified.get(token);
    if (known) return known;
    if (!claimsIssuer(token, issuer)) return undefined;

    const { payload } = await jwtVerify(token, keyFor, {
      issuer,
      audience,
      requiredClaims: ['exp', 'sub'],
      clockTolerance: CLOCK_SKEW_S,
    }).catch((error: unknown) => {
      if (error instanceof ServiceUnavailableException) throw error;
      throw refusal(faultOf(error));
    });
    const expiresAt = (payload.exp ?? 0) * 1000;
    if (expiresAt <= Date.now()) throw refusal('has expired');
    if (payload.cnf) throw refusal('is bound to a key, and only bearer tokens are accepted');

    return verified.set(token, {
      claimsJson: JSON.stringify(payload),
      // Entra drops the prefix under which a scope was requested. Other issuers keep it.
      scopes: scopesOf(payload).map((scope) =>
        scope.startsWith(scopePrefix) ? scope.slice(scopePrefix.length) : scope,
      ),
      expiresAt: Math.min(expiresAt, Date.now() + RECHECK_MS),
    });
  };
}

/** A slash too many or too few still counts, so that this common mistake gets its own message. */
function claimsIssuer(token: string, issuer: string): boolean {
  if (!token.includes('.')) return false;
  try {
    return withoutTrailingSlash(decodeJwt(token).iss ?? '') === withoutTrailingSlash(issuer);
  } catch {
    return false;
  }
}

function issuerKeys({ issuer, jwksUri }: VerifierSettings): JWTVerifyGetKey {
  let keySet: Promise<JWTVerifyGetKey> | undefined;
  let lastFailure: string | undefined;

  async function locate(): Promise<JWTVerifyGetKey> {
    const url = jwksUri ? new URL(jwksUri) : await discoverKeysUrl(issuer);
    return createRemoteJWKSet(url, { cooldownDuration: KEY_COOLDOWN_MS });
  }

  return async (header, token) => {
    try {
      keySet ??= locate().catch((error: unknown) => {
        keySet = undefined;
        throw error;
      });
      const key = await (await keySet)(header, token);
      lastFailure = undefined;
      return key;
    } catch (cause) {
      if (
        cause instanceof errors.JWKSNoMatchingKey ||
        cause instanceof errors.JWKSMultipleMatchingKeys ||
        cause instanceof errors.JOSENotSupported
      ) {
        throw cause;
      }
      const failure = `Cannot read the keys of ${issuer}: ${String(cause)}`;
      if (failure !== lastFailure) logger.error(failure);
      lastFailure = failure;
      throw new ServiceUnavailableException('The token cannot be checked now. Try again shortly.', {
        cause,
      });
    }
  };
}

function faultOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'has expired';
  if (!(error instanceof errors.JWTClaimValidationFailed)) return 'is not signed by its issuer';
  return error.claim === 'aud'
    ? 'was issued for another audience'
    : `has a missing or wrong ${error.claim} claim`;
}

function refusal(fault: string): UnauthorizedException {
  return new UnauthorizedException(`The access token ${fault}.`);
}

/** RFC 9068 names the claim `scope`; Entra names it `scp`. Some issuers send a list. */
function scopesOf(payload: JWTPayload): string[] {
  const claim = payload.scope ?? payload.scp;
  if (typeof claim === 'string') return claim.split(' ');
  return Array.isArray(claim) ? claim.filter((scope) => typeof scope === 'string') : [];
}
