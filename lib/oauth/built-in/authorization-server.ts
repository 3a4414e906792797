import type { Provider } from 'oidc-provider';
import type { OAuthHost } from '../../auth/mcp-oauth.js';
import { orNobody } from '../lookup.js';
import { openRoutes } from '../open-routes.js';
import type { TokenSource } from '../protected-resource.js';
import { accessTokenChecker } from './access-tokens.js';
import { authorizationChecker } from './authorization-request.js';
import { clientRoutes } from './client-routes.js';
import { consentRoutes, describeRedirect } from './pages/consent-routes.js';
import type { Grants } from './grants.js';
import type { Settings } from './options.js';
import { mountPages } from './pages/mount-pages.js';
import { CODE_TTL_S, createProvider } from './provider.js';
import type { Ticket } from './pages/signed-values.js';

/** Mounts the issuer's routes on the app, and gives the way to check its tokens. */
export function mountAuthorizationServer(host: OAuthHost, settings: Settings, grants: Grants): TokenSource {
  const { origin, path, tokenPrefix } = settings;
  const routes = openRoutes(host.httpAdapter);
  if (routes.has(`${path}/token`)) {
    throw new Error(`builtInIssuer: two issuers use the path ${path}. Give each its own path.`);
  }
  // Clients of revision 2025-03-26 look only at the origin's root, so the app's first issuer takes it.
  const issuer = routes.has('/.well-known/oauth-authorization-server') ? origin + path : origin;

  const userOf = (id: string) => orNobody(() => settings.userOf(id, host.moduleRef));
  const provider = createProvider(issuer, settings, grants, async (id) => !!(await userOf(id)));
  const check = authorizationChecker(provider, settings);
  for (const [routePath, route] of Object.entries(clientRoutes(provider, settings))) {
    routes.set(routePath, route);
  }
  mountPages(
    host.httpAdapter,
    consentRoutes(host, settings, {
      issuer,
      check,
      userOf,
      issueCode: (ticket) => issueCode(provider, settings, grants, ticket),
    }),
  );

  const checkAccessToken = accessTokenChecker(settings, grants);
  return {
    issuer,
    loadsUsers: true,
    async identify(token) {
      if (!token.startsWith(tokenPrefix)) return undefined;
      const { userId, scopes } = await checkAccessToken(token);
      return { user: await userOf(userId), scopes };
    },
  };
}

async function issueCode(
  provider: Provider,
  { resource }: Settings,
  grants: Grants,
  { userId, request }: Ticket,
): Promise<string> {
  const { clientId, clientName, redirectUri, codeChallenge, scopes } = request;
  const grantId = await grants.create({
    userId,
    clientId,
    clientName,
    redirectHost: describeRedirect(redirectUri).redirectHost,
    scopes,
    createdAt: Date.now(),
    expiresAt: Date.now() + CODE_TTL_S * 1000,
  });
  const code = {
    accountId: userId,
    clientId,
    grantId,
    redirectUri,
    resource,
    codeChallenge,
    codeChallengeMethod: 'S256',
    // A client may name `offline_access` when it refreshes, which must then be within the code's scope.
    scope: [...scopes, 'offline_access'].join(' '),
  };
  // The types want the client's model, of which only the id is read.
  return new provider.AuthorizationCode(code as never).save();
}
