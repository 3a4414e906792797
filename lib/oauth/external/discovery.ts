import { isSecure, parseUrl, wellKnownPath, withoutTrailingSlash } from '../urls.js';

/** Finds an issuer's key set in its metadata, trying the locations in the order that MCP gives. */
export async function discoverKeysUrl(issuer: string, signal: AbortSignal): Promise<string> {
  const url = new URL(issuer);
  const locations = new Set([
    url.origin + wellKnownPath('oauth-authorization-server', url),
    url.origin + wellKnownPath('openid-configuration', url),
    `${withoutTrailingSlash(url.href)}/.well-known/openid-configuration`,
  ]);

  for (const location of locations) {
    const response = await fetch(location, { signal, redirect: 'manual' });
    const metadata = (await response.json().catch(() => null)) as Record<string, unknown> | null;
    const keysUrl = parseUrl(metadata?.jwks_uri);
    if (!response.ok || !metadata || !keysUrl) continue;
    if (metadata.issuer !== issuer) {
      throw new Error(
        `${location} names the issuer ${JSON.stringify(metadata.issuer)}. Set issuer to exactly that.`,
      );
    }
    if (!isSecure(keysUrl)) throw new Error(`${location} gives a jwks_uri that is not https.`);
    return keysUrl.href;
  }
  throw new Error(`No jwks_uri at ${[...locations].join(' or ')}. Check issuer, or set jwksUri.`);
}
