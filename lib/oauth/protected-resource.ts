import { UnauthorizedException } from '@nestjs/common';
import type { OAuthCaller, OAuthGate, OAuthHost } from '../auth/mcp-oauth.js';
import { documentRoute, openRoutes } from './open-routes.js';
import { identifierUrl, wellKnownPath } from './urls.js';

export interface ResourceOptions {
  /** The endpoint's public URL, as clients are given it. Tokens must be issued for it. */
  resource: string;
  /** Each scope on offer, which is the name of a permission, with the sentence that describes it to a person. */
  scopes: Record<string, string>;
  /** One of `scopes`. Without it, tools that have no `@McpPermissions` are out of every OAuth caller's reach. */
  defaultScope?: string;
}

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

/** RFC 6749 section 3.3. It also keeps a scope from breaking out of a quoted header value. */
export const SCOPE_SYNTAX = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

/** Fails the boot on a mistake in the options that both issuers take, and gives the resource's URL. */
export function checkResourceOptions(place: string, options: ResourceOptions): URL {
  const url = identifierUrl(`${place}: resource`, options.resource, 'https://example.com/mcp');
  const scopes = Object.entries(options.scopes ?? {});
  if (Array.isArray(options.scopes) || scopes.length === 0) {
    throw new Error(
      `${place}: scopes must map each scope to a sentence, such as { 'car:read': 'See cars in stock' }.`,
    );
  }
  for (const [name, sentence] of scopes) {
    if (!SCOPE_SYNTAX.test(name) || name === 'openid' || name === 'offline_access') {
      throw new Error(
        `${place}: ${JSON.stringify(name)} cannot be a scope. Name a permission, in ASCII with no ` +
          'spaces, quotes or backslashes. openid and offline_access belong to the protocol.',
      );
    }
    if (typeof sentence !== 'string' || !sentence.trim()) {
      throw new Error(`${place}: give the scope ${name} a sentence that says what it allows.`);
    }
  }
  if (options.defaultScope !== undefined && !Object.hasOwn(options.scopes, options.defaultScope)) {
    throw new Error(`${place}: add the defaultScope ${options.defaultScope} to scopes.`);
  }
  return url;
}

/** Whether a user with these permissions may hand a scope to a client. */
export function canGrant(
  { scopes, defaultScope }: ResourceOptions,
  ownPermissions: readonly string[] | undefined,
  scope: string,
): boolean {
  return (
    Object.hasOwn(scopes, scope) &&
    (scope === defaultScope || !ownPermissions || ownPermissions.includes(scope))
  );
}

/** Publishes the resource's metadata (RFC 9728), and turns an issuer's tokens into callers. */
export function protectResource(host: OAuthHost, options: ResourceOptions, source: TokenSource): OAuthGate {
  const { resource, defaultScope } = options;
  const offered = Object.keys(options.scopes);
  const requestable = (scopes: string[]) => scopes.map((name) => (source.scopePrefix ?? '') + name);

  const url = new URL(resource);
  const metadataPath = wellKnownPath('oauth-protected-resource', url);
  const metadata = documentRoute({
    resource,
    authorization_servers: [source.issuer],
    scopes_supported: requestable(offered),
    bearer_methods_supported: ['header'],
  });
  const routes = openRoutes(host.httpAdapter);
  const rootPath = '/.well-known/oauth-protected-resource';
  if (metadataPath !== rootPath && routes.has(metadataPath)) {
    throw new Error(
      `Two issuers protect ${resource}. Give each server its own resource, or let them share one issuer.`,
    );
  }
  routes.set(metadataPath, metadata);
  if (!routes.has(rootPath)) routes.set(rootPath, metadata);

  const challengeFor = (scopes: string[], error?: string) =>
    `Bearer ${error ? `error="${error}", ` : ''}resource_metadata="${url.origin}${metadataPath}", ` +
    `scope="${requestable(scopes).join(' ')}"`;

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
