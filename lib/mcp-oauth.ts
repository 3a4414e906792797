import type { HttpServer } from '@nestjs/common';
import type { ModuleRef } from '@nestjs/core';
import type { McpRequest } from './mcp-request.js';
import type { McpStore } from './store/mcp-store.js';

/**
 * What `auth.oauth` takes. `externalIssuer` and `builtInIssuer`, from `nestjs-mcp-tools/oauth`, make one.
 *
 * @example
 * McpModule.forRoot({ auth: { oauth: externalIssuer({ resource, issuer, scopes }) } });
 */
export interface McpOAuth {
  /** Called once for each server that uses it, before the app's routes are registered. A throw fails the boot. */
  start(host: OAuthHost): OAuthGate | Promise<OAuthGate>;
}

export interface OAuthHost {
  httpAdapter: HttpServer;
  moduleRef: ModuleRef;
  /** The endpoint's path in the app, global prefix included, such as `/api/mcp/:server`. */
  path: string;
  /** The server's key in `servers`, where the module has named servers. */
  server?: string;
  store?: McpStore;
  secret?: string;
  /** The module's `permissionsOf`. */
  permissionsOf(user: unknown, request: McpRequest): Promise<readonly string[]>;
}

export interface OAuthGate {
  /** The scope that reaches tools without `@McpPermissions`. */
  defaultScope?: string;
  /**
   * Returns `undefined` where the token is not this issuer's, so that the endpoint's other authentication decides.
   * Throws a 401 `HttpException` for a bad token of this issuer, and a 503 where it cannot be checked.
   */
  authenticate(bearerToken: string, request: McpRequest): Promise<OAuthCaller | undefined>;
  /** The `WWW-Authenticate` value of a 401. `requestUrl` is the path and query that were called. */
  challenge(sentToken: boolean, requestUrl?: string): string;
  /** The `WWW-Authenticate` value of a 403, or `undefined` where no consent could grant what is `required`. */
  stepUpChallenge(caller: OAuthCaller, required: readonly string[], requestUrl?: string): string | undefined;
}

export interface OAuthCaller {
  user: unknown;
  /** The token's scopes, cut to those on offer and to the user's own permissions. */
  permissions: readonly string[];
  /** Whether the token has `defaultScope`, which need not be a permission of the user. */
  holdsDefaultScope: boolean;
  /** Runs `userOf` and `permissionsOf` again for another request of the same call, without checking the token again. */
  reload(request: McpRequest): Promise<unknown>;
}
