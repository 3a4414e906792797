import { UnauthorizedException, type HttpServer } from '@nestjs/common';
import type { OAuthCaller, OAuthGate, OAuthHost } from '../auth/mcp-oauth.js';
import { documentRoute, openRoutes } from './open-routes.js';
import { canGrant, type ResourceOptions } from './resource-options.js';
import { wellKnownPath } from './urls.js';

/** Who holds a token. */
export interface Bearer {
  user: unknown;
  scopes: readonly string[];
}

export interface TokenSource {
  issuer: string;
  /** What the issuer wants in front of a scope's name in a request. */
  scopePrefix?: string;
  /** Whether the bearer's user is the app's own, and so has permissions of its own. */
  loadsUsers: boolean;
  /** Gives `undefined` for a token that is not this issuer's. */
  identify(token: string): Promise<Bearer | undefined>;
}

interface ScopedCaller extends OAuthCaller {
  scopes: readonly string[];
  ownPermissions?: readonly string[];
}

const METADATA = 'oauth-protected-resource';

function requestable({ scopePrefix = '' }: TokenSource, scopes: string[]): string[] {
  return scopes.map((name) => scopePrefix + name);
}

/** Serves the resource's metadata (RFC 9728). */
export function publishResource(
  adapter: HttpServer,
  { resource, scopes }: ResourceOptions,
  source: TokenSource,
): void {
  const metadataPath = wellKnownPath(METADATA, new URL(resource));
  const metadata = documentRoute({
    resource,
    authorization_servers: [source.issuer],
    scopes_supported: requestable(source, Object.keys(scopes)),
    bearer_methods_supported: ['header'],
  });
  const routes = openRoutes(adapter);
  const rootPath = `/.well-known/${METADATA}`;
  if (metadataPath !== rootPath && routes.has(metadataPath)) {
    throw new Error(
      `Two issuers protect ${resource}. Give each server its own resource, or let them share one issuer.`,
    );
  }
  routes.set(metadataPath, metadata);
  if (!routes.has(rootPath)) routes.set(rootPath, metadata);
}

/** Turns an issuer's tokens into the callers of one server. */
export function resourceGate(host: OAuthHost, options: ResourceOptions, source: TokenSource): OAuthGate {
  const { defaultScope } = options;
  const offered = Object.keys(options.scopes);
  const url = new URL(options.resource);
  const metadataUrl = url.origin + wellKnownPath(METADATA, url);
  const challengeFor = (scopes: string[], error?: string) =>
    `Bearer ${error ? `error="${error}", ` : ''}resource_metadata="${metadataUrl}", ` +
    `scope="${requestable(source, scopes).join(' ')}"`;

  return {
    defaultScope,

    async authenticate(token, request): Promise<ScopedCaller | undefined> {
      const bearer = await source.identify(token);
      if (!bearer) return undefined;
      const { user } = bearer;
      if (!user) throw new UnauthorizedException('The user of this access token no longer exists.');

      const ownPermissions = source.loadsUsers ? await host.permissionsOf(user, request) : undefined;
      const scopes = offered.filter((scope) => bearer.scopes.includes(scope));
      return {
        user,
        permissions: ownPermissions ? scopes.filter((s) => ownPermissions.includes(s)) : scopes,
        holdsDefaultScope: defaultScope !== undefined && scopes.includes(defaultScope),
        scopes,
        ownPermissions,
      };
    },

    challenge: (sentToken) => challengeFor(offered, sentToken ? 'invalid_token' : undefined),

    stepUpChallenge(caller, required) {
      const { scopes, ownPermissions } = caller as ScopedCaller;
      const missing = required.filter((scope) => !scopes.includes(scope));
      const helps = missing.length > 0 && required.every((scope) => canGrant(options, ownPermissions, scope));
      // Some clients ask for exactly these scopes, and would otherwise lose the ones that they have.
      return helps ? challengeFor([...scopes, ...missing], 'insufficient_scope') : undefined;
    },
  };
}
