import type { ModuleRef } from '@nestjs/core';
import type { McpOAuth } from '../../auth/mcp-oauth.js';
import { orNobody } from '../lookup.js';
import { checkResourceOptions, SCOPE_SYNTAX, type ResourceOptions } from '../resource-options.js';
import { issuerStart, missingPeer } from '../startup.js';
import { identifierUrl, isSecure, parseUrl } from '../urls.js';

/**
 * The payload of a verified access token.
 *
 * @example
 * const userOf = (claims: TokenClaims) => users.findBySubject(claims.sub);
 */
export interface TokenClaims {
  iss: string;
  sub: string;
  aud: string | string[];
  exp: number;
  [claim: string]: unknown;
}

/**
 * The options of `externalIssuer`.
 *
 * @example
 * const options: ExternalIssuerOptions = { resource, issuer, scopes: { 'car:read': 'See cars in stock' } };
 */
export interface ExternalIssuerOptions extends ResourceOptions {
  /** The `iss` claim of the issuer's tokens, to the last slash. */
  issuer: string;
  /** Where the issuer's keys are. By default they are found by discovery. */
  jwksUri?: string;
  /** Loads the app's user on each request; no user means 401. Without it, `request.user` is the claims. */
  userOf?(claims: TokenClaims, moduleRef: ModuleRef): unknown;
  /** The `aud` to require, for an issuer that does not put `resource` there. Entra puts the API's client ID. */
  audience?: string;
  /** What clients must put in front of a scope to request it. Entra wants the Application ID URI and a slash. */
  scopePrefix?: string;
}

/**
 * Accepts the JWT access tokens of an authorization server such as Auth0, Keycloak or Entra. Needs `jose`.
 *
 * @example
 * McpModule.forRoot({
 *   auth: {
 *     oauth: externalIssuer({
 *       resource: 'https://example.com/mcp',
 *       issuer: 'https://login.example.com/',
 *       scopes: { 'car:read': 'See cars in stock' },
 *     }),
 *   },
 * });
 */
export function externalIssuer(options: ExternalIssuerOptions): McpOAuth {
  return {
    start: issuerStart(options, async (host) => {
      checkOptions(options);
      const { jwtVerifier } = await import('./jwt-verifier.js').catch(missingPeer('externalIssuer', 'jose'));
      const verify = jwtVerifier({ ...options, audience: options.audience ?? options.resource });

      return {
        issuer: options.issuer,
        scopePrefix: options.scopePrefix,
        loadsUsers: options.userOf !== undefined,
        async identify(token) {
          const verified = await verify(token);
          if (!verified) return undefined;
          // Parsed for each request, so that what one does to its user reaches no other.
          const claims = JSON.parse(verified.claimsJson) as TokenClaims;
          // A thrown 401 keeps its own message.
          const user = options.userOf
            ? await orNobody(() => options.userOf?.(claims, host.moduleRef), [404])
            : claims;
          return { user, scopes: verified.scopes };
        },
      };
    }),
  };
}

function checkOptions(options: ExternalIssuerOptions): void {
  checkResourceOptions('externalIssuer', options);
  identifierUrl('externalIssuer: issuer', options.issuer, 'https://login.example.com/');
  const keysUrl = parseUrl(options.jwksUri);
  if (options.jwksUri !== undefined && !(keysUrl && isSecure(keysUrl))) {
    throw new Error('externalIssuer: give jwksUri an https URL, or leave it out to use discovery.');
  }
  if (options.audience !== undefined && !options.audience) {
    throw new Error('externalIssuer: audience is empty. Leave it out to require resource.');
  }
  if (options.scopePrefix && !SCOPE_SYNTAX.test(options.scopePrefix)) {
    throw new Error('externalIssuer: remove spaces, quotes and backslashes from scopePrefix.');
  }
}
