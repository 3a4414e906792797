import type { Provider } from 'oidc-provider';
import { documentRoute, sendJson, type OpenRoute } from '../open-routes.js';
import { wellKnownPath } from '../urls.js';
import { GRANT_TYPES } from './client-policy.js';
import { HOUR_MS } from '../../utils/durations.js';
import type { Settings } from './options.js';
import { addressLimit, tooMany } from './rate-limit.js';
import { OUTAGE } from './records.js';

/** What a client calls directly, by path. Nothing else of oidc-provider can be reached. */
export function clientRoutes(provider: Provider, settings: Settings): Record<string, OpenRoute> {
  const { path, registrationsPerHour } = settings;
  const serve = provider.callback();
  const limit = addressLimit(settings, 'register', registrationsPerHour, HOUR_MS);

  const register: OpenRoute['serve'] = async (request, response) => {
    let wait: number;
    try {
      wait = await limit(request.ip);
    } catch {
      return sendJson(response, 503, OUTAGE);
    }
    if (!wait) return serve(request, response);
    response.setHeader('retry-after', wait);
    sendJson(response, 429, tooMany('registrations', wait));
  };

  const metadataPath = wellKnownPath('oauth-authorization-server', new URL(provider.issuer));
  return {
    [metadataPath]: documentRoute(issuerMetadata(provider.issuer, settings)),
    [`${path}/register`]: { method: 'POST', serve: register },
    [`${path}/token`]: { method: 'POST', serve },
    [`${path}/revoke`]: { method: 'POST', serve },
  };
}

/** RFC 8414. oidc-provider's own would follow the `Host` header, and promise OpenID Connect. */
function issuerMetadata(issuer: string, { origin, path, scopes }: Settings): object {
  return {
    issuer,
    authorization_endpoint: `${origin}${path}/authorize`,
    token_endpoint: `${origin}${path}/token`,
    registration_endpoint: `${origin}${path}/register`,
    revocation_endpoint: `${origin}${path}/revoke`,
    scopes_supported: [...Object.keys(scopes), 'offline_access'],
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: GRANT_TYPES,
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: ['none'],
    revocation_endpoint_auth_methods_supported: ['none'],
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: true,
  };
}
