import { ServiceUnavailableException } from '@nestjs/common';
import {
  createLocalJWKSet,
  createRemoteJWKSet,
  customFetch,
  type JSONWebKeySet,
  type JWTVerifyGetKey,
} from 'jose';
import { logger } from '../../utils/logger.js';
import { discoverKeysUrl } from './discovery.js';

/** The least time between two fetches of the key set for tokens with an unknown key. */
const KEY_COOLDOWN_MS = 1000;
/** The pause after each failure in a row. The first is retried at once, since it is often a dropped connection. */
const PAUSES_MS = [0, 1000, 2000, 4000, 8000, 15_000, 30_000];

/** The issuer's public keys, cached. Throws a 503 where they are needed and cannot be fetched. */
export function issuerKeys(issuer: string, jwksUri: string | undefined): JWTVerifyGetKey {
  let url = jwksUri;
  let outage: { failures: number; retryAt: number; message: string } | undefined;

  async function download(init: RequestInit & { signal: AbortSignal }): Promise<JSONWebKeySet> {
    url ??= await discoverKeysUrl(issuer, init.signal);
    const response = await fetch(url, init);
    const text = await response.text();
    if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
    return createLocalJWKSet(JSON.parse(text) as JSONWebKeySet).jwks();
  }

  function recordFailure(cause: unknown): void {
    const failures = outage?.failures ?? 0;
    const message = `Cannot read the keys of ${issuer}: ${String(cause)}`;
    if (message !== outage?.message) logger.error(message);
    const pause = PAUSES_MS[Math.min(failures, PAUSES_MS.length - 1)]!;
    outage = { failures: failures + 1, retryAt: Date.now() + pause, message };
  }

  // Only the fetch pauses, so keys that are already cached keep working.
  return createRemoteJWKSet(new URL(issuer), {
    cooldownDuration: KEY_COOLDOWN_MS,
    async [customFetch](_issuer, init) {
      const isPaused = outage !== undefined && Date.now() < outage.retryAt;
      const keys = isPaused ? undefined : await download(init).catch(recordFailure);
      if (!keys) throw new ServiceUnavailableException('The token cannot be checked now. Try again shortly.');
      outage = undefined;
      return Response.json(keys);
    },
  });
}
