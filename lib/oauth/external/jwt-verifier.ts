import { ServiceUnavailableException, UnauthorizedException } from '@nestjs/common';
import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose';
import { TokenCache } from '../token-cache.js';
import { resourceId, withoutTrailingSlash } from '../urls.js';
import { issuerKeys } from './issuer-keys.js';

interface VerifierSettings {
  issuer: string;
  resource: string;
  audience?: string;
  jwksUri?: string;
  scopePrefix?: string;
}

interface VerifiedToken {
  /** The server for which its audience was checked. */
  url: string;
  claimsJson: string;
  scopes: string[];
  expiresAt: number;
}

/** How long a verified token is cached, and so how long it still works after its key is withdrawn. */
const RECHECK_MS = 60_000;
/** For `nbf` only: a token is often used in the second that it was made, by another clock. */
const CLOCK_SKEW_S = 30;

/** Returns `undefined` for a token that does not claim to be this issuer's. `url` is that of the server that was called. */
export function jwtVerifier(
  settings: VerifierSettings,
): (token: string, url: string) => Promise<VerifiedToken | undefined> {
  const { issuer, resource, audience, jwksUri, scopePrefix = '' } = settings;
  const keyFor = issuerKeys(issuer, jwksUri);
  const verified = new TokenCache<VerifiedToken>();

  const isAudience = (aud: unknown, url: string) =>
    audience === undefined
      ? [resource, url].some((own) => resourceId(own) === resourceId(aud))
      : aud === audience;

  return async (token, url) => {
    const known = verified.get(token);
    if (known?.url === url) return known;
    if (!claimsIssuer(token, issuer)) return undefined;

    const { payload } = await jwtVerify(token, keyFor, {
      issuer,
      requiredClaims: ['exp', 'sub', 'aud'],
      clockTolerance: CLOCK_SKEW_S,
    }).catch((error: unknown) => {
      if (error instanceof ServiceUnavailableException) throw error;
      throw refusal(faultOf(error));
    });
    if (![payload.aud].flat().some((aud) => isAudience(aud, url)))
      throw refusal('was issued for another audience');
    const expiresAt = (payload.exp ?? 0) * 1000;
    if (expiresAt <= Date.now()) throw refusal('has expired');
    if (payload.cnf) throw refusal('is bound to a key, and only bearer tokens are accepted');

    return verified.set(token, {
      url,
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

function faultOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'has expired';
  if (!(error instanceof errors.JWTClaimValidationFailed)) return 'is not signed by its issuer';
  return error.reason === 'missing' ? `has no ${error.claim} claim` : `has a wrong ${error.claim} claim`;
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
