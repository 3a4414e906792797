import { errors } from 'oidc-provider';
import { isLoopback, isSecure, parseUrl } from '../urls.js';

export const GRANT_TYPES = ['authorization_code', 'refresh_token'];
const SECRET_METHODS = ['client_secret_basic', 'client_secret_post'] as const;
export const AUTH_METHODS = ['none', ...SECRET_METHODS] as const;

/** Small enough that a day's registrations, at the default rate, leave room in a default memory store. */
const MAX_STORED_BYTES = 2048;

/** The rest is dropped: `scope` would block step-up, and `sector_identifier_uri` would be fetched. */
const KEPT_FIELDS = new Set([
  'client_id',
  'client_id_issued_at',
  'client_secret',
  'client_secret_expires_at',
  'client_name',
  'redirect_uris',
  'grant_types',
  'response_types',
  'token_endpoint_auth_method',
  'token_endpoint_auth_methods_supported',
]);

/** Cuts a client's metadata, in place, to what this issuer uses. oidc-provider validates what is left. */
export function applyClientPolicy(metadata: Record<string, unknown>, redirectSchemes: string[]): void {
  for (const [field, value] of Object.entries(metadata)) {
    if (!KEPT_FIELDS.has(field) || value === null || value === '') delete metadata[field];
  }
  const isDocument = parseUrl(metadata.client_id) !== undefined;
  if (!isDocument && Buffer.byteLength(JSON.stringify(metadata)) > MAX_STORED_BYTES) {
    throw new errors.InvalidClientMetadata(
      `client_name and redirect_uris are too long: a client must fit in ${MAX_STORED_BYTES} bytes`,
    );
  }

  // RFC 7591 lets the server choose the method and answer with it. A metadata document gets no answer, so one that
  // authenticates only with a key is refused rather than weakened.
  if (!isDocument && !SECRET_METHODS.some((method) => method === metadata.token_endpoint_auth_method)) {
    metadata.token_endpoint_auth_method = 'none';
    delete metadata.client_secret;
    delete metadata.client_secret_expires_at;
  }
  if (Array.isArray(metadata.grant_types) && metadata.grant_types.includes('authorization_code')) {
    metadata.grant_types = metadata.grant_types.filter((type) => GRANT_TYPES.includes(type));
  }

  if (!Array.isArray(metadata.redirect_uris)) return;
  const usable = metadata.redirect_uris.filter((uri) => {
    const url = parseUrl(uri);
    return url && (isSecure(url) || redirectSchemes.includes(url.protocol.slice(0, -1)));
  });
  // A client sends one list to every server, so it may have URIs that this one refuses.
  if (usable.length === 0) {
    throw new errors.InvalidClientMetadata(
      `redirect_uris must use ${['https', ...redirectSchemes].join(', ')}, or http on localhost`,
    );
  }
  metadata.redirect_uris = usable;
  // MCP allows https on localhost, which oidc-provider takes only from a web client.
  const urls = usable.map((uri: string) => new URL(uri));
  if (urls.some((url) => url.protocol === 'https:' && isLoopback(url))) metadata.application_type = 'web';
}
