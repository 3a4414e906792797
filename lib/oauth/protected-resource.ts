import { type HttpServer, UnauthorizedException } from '@nestjs/common';
import type { OAuthCaller, OAuthGate, OAuthHost } from '../mcp-oauth.js';
import type { McpRequest } from '../mcp-request.js';
import { type OpenRoute, openRoutes, sendJson } from './open-routes.js';
import { publicAddress } from './public-address.js';
import { canGrant, type ResourceOptions } from './resource-options.js';
import { splitUrl, wellKnownPath, withoutTrailingSlash } from './urls.js';

/** The user and scopes of a valid token. */
export interface Bearer {
  loadUser(): unknown;
  scopes: readonly string[];
}

export interface TokenSource {
  issuer: string;
  /** What the issuer wants in front of a scope's name in a request. */
  scopePrefix?: string;
  /** Where a caller's permissions come from: the token's scopes, the app's user, or what both have. */
  permissions: 'scopes' | 'user' | 'both';
  /** Whether the issuer accepts a `resource` that has a query. */
  acceptsQuery: boolean;
  /** Returns `undefined` for a token that is not this issuer's. `url` is that of the server that was called. */
  identify(token: string, url: string): Promise<Bearer | undefined>;
}

interface ScopedCaller extends OAuthCaller {
  scopes: readonly string[];
  ownPermissions?: readonly string[];
}

const METADATA = 'oauth-protected-resource';
const ROOT_PATH = `/.well-known/${METADATA}`;
/** Short, and safe inside a quoted header value. */
const REPEATABLE_QUERY = /^\?[\x21\x24-\x5b\x5d-\x7e]{1,1000}$/;

/** RFC 9728 has a client compare `resource` with the URL that it called, and VS Code includes the query. */
function queryToRepeat({ acceptsQuery }: TokenSource, requestUrl: string | undefined): string {
  const { query } = splitUrl(requestUrl);
  return acceptsQuery && REPEATABLE_QUERY.test(query) ? query : '';
}

function requestable({ scopePrefix = '' }: TokenSource, scopes: string[]): string[] {
  return scopes.map((name) => scopePrefix + name);
}

/** The metadata of one URL (RFC 9728). */
function metadataRoute(url: string, { scopes }: ResourceOptions, source: TokenSource): OpenRoute {
  const offered = requestable(source, Object.keys(scopes));
  return {
    method: 'GET',
    serve: (request, response) =>
      sendJson(response, 200, {
        resource: url + queryToRepeat(source, request.url),
        authorization_servers: [source.issuer],
        scopes_supported: offered.length > 0 ? offered : undefined,
        bearer_methods_supported: ['header'],
      }),
  };
}

/** Serves the metadata of the issuer's `resource`. The app's first issuer also answers at the root. */
export function publishResource(adapter: HttpServer, options: ResourceOptions, source: TokenSource): void {
  const { resource } = options;
  const metadataPath = wellKnownPath(METADATA, new URL(resource));
  const metadata = metadataRoute(resource, options, source);
  const routes = openRoutes(adapter);
  if (metadataPath !== ROOT_PATH && routes.has(metadataPath)) {
    throw new Error(
      `Two issuers protect ${resource}. Give each server its own resource, or let them share one issuer.`,
    );
  }
  routes.set(metadataPath, metadata);
  if (!routes.has(ROOT_PATH)) routes.set(ROOT_PATH, metadata);
}

/** Serves the metadata of one server, and turns the issuer's tokens into its callers. */
export function resourceGate(host: OAuthHost, options: ResourceOptions, source: TokenSource): OAuthGate {
  const { defaultScope } = options;
  const offered = Object.keys(options.scopes);
  const { url, prefix } = publicAddress(options.resource, host);
  const { origin, pathname } = new URL(url);

  // The challenge points under the prefix, because a proxy may forward nothing else.
  const metadataPath = ROOT_PATH + withoutTrailingSlash(pathname.slice(prefix.length));
  for (const path of [metadataPath, wellKnownPath(METADATA, new URL(url))]) {
    openRoutes(host.httpAdapter).set(path, metadataRoute(url, options, source));
  }

  function challenge(requestUrl: string | undefined, scopes: string[], error?: string): string {
    const fields = {
      error,
      resource_metadata: origin + prefix + metadataPath + queryToRepeat(source, requestUrl),
      scope: requestable(source, scopes).join(' '),
    };
    const written = Object.entries(fields).flatMap(([name, value]) => (value ? [`${name}="${value}"`] : []));
    return `Bearer ${written.join(', ')}`;
  }

  async function callerOf(bearer: Bearer, request: McpRequest): Promise<ScopedCaller> {
    const user = await bearer.loadUser();
    if (!user) throw new UnauthorizedException('The user of this access token no longer exists.');
    const reload = (other: McpRequest) => callerOf(bearer, other);

    const ownPermissions =
      source.permissions === 'scopes' ? undefined : await host.permissionsOf(user, request);
    if (source.permissions === 'user') {
      // With every scope counted as held, no challenge asks for one.
      return { user, reload, permissions: ownPermissions!, holdsDefaultScope: true, scopes: offered };
    }
    const scopes = offered.filter((scope) => bearer.scopes.includes(scope));
    return {
      user,
      reload,
      permissions: ownPermissions ? scopes.filter((s) => ownPermissions.includes(s)) : scopes,
      holdsDefaultScope: defaultScope !== undefined && scopes.includes(defaultScope),
      scopes,
      ownPermissions,
    };
  }

  return {
    defaultScope,

    async authenticate(token, request) {
      const bearer = await source.identify(token, url);
      return bearer && callerOf(bearer, request);
    },

    challenge: (sentToken, requestUrl) =>
      challenge(requestUrl, offered, sentToken ? 'invalid_token' : undefined),

    stepUpChallenge(caller, required, requestUrl) {
      const { scopes, ownPermissions } = caller as ScopedCaller;
      const missing = required.filter((scope) => !scopes.includes(scope));
      const helps = missing.length > 0 && required.every((scope) => canGrant(options, ownPermissions, scope));
      // Some clients ask for exactly these scopes, and would otherwise lose the ones that they have.
      return helps ? challenge(requestUrl, [...scopes, ...missing], 'insufficient_scope') : undefined;
    },
  };
}
