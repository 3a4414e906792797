import type { ModuleRef } from '@nestjs/core';
import type { OAuthHost } from '../../auth/mcp-oauth.js';
import type { Unchecked } from '../../mcp-request.js';
import type { McpStore } from '../../store/mcp-store.js';
import { checkResourceOptions, type ResourceOptions } from '../resource-options.js';
import { parseUrl, withoutTrailingSlash } from '../urls.js';
import type { Html } from './html.js';
import type { ConsentView } from './pages.js';

type UserId = string | number | null | undefined;

/**
 * The options of `builtInIssuer`.
 *
 * @example
 * const options: BuiltInIssuerOptions = { resource, scopes, signedInUserId, loginUrl: '/login', userOf };
 */
export interface BuiltInIssuerOptions extends ResourceOptions {
  /** Reads the app's own login from the platform's request, after the app's middleware. No guard has run. */
  signedInUserId(request: Unchecked, moduleRef: ModuleRef): UserId | Promise<UserId>;
  /** Where a signed-out person goes, with `returnTo` added to its query. A function builds the URL itself. */
  loginUrl: string | ((returnTo: string) => string);
  /** Loads the app's user on each request; no user means 401. */
  userOf(id: string, moduleRef: ModuleRef): unknown;
  /** Where the issuer's endpoints are, from the origin's root. Default `/oauth/mcp`. */
  path?: string;
  /** Starts every token, and tells them from the app's other bearer tokens. Default `mcpo_`. */
  tokenPrefix?: string;
  /** What the consent screen calls the app. Default: the host of `resource`. */
  appName?: string;
  /** What the consent screen calls the account. Default: the user's `email`, `username` or `name`, or its id. */
  accountNameOf?(user: Unchecked): string;
  /** Replaces the consent screen. */
  consentPage?(view: ConsentView): Html | string | Promise<Html | string>;
  /** Default one hour. */
  accessTokenTtlMs?: number;
  /** How long a client may go without refreshing. Default 30 days. */
  refreshTokenTtlMs?: number;
  /** Schemes that may receive a redirect besides https and loopback http, such as `['cursor']`. */
  redirectSchemes?: string[];
  /** Default 60 from one address, and 1,200 in total. */
  registrationsPerHour?: { perAddress?: number; total?: number };
  /** Replaces the fetching of Client ID Metadata Documents, and with it the refusal of private addresses. */
  fetchClientMetadata?(this: void, url: string, init: { signal: AbortSignal }): Promise<Response>;
}

export type Settings = ReturnType<typeof resolveSettings>;

const HOUR_MS = 3_600_000;

/** Fills in the defaults, and fails the boot on a mistake. */
export function resolveSettings(options: BuiltInIssuerOptions, host: OAuthHost) {
  const { origin, host: hostName } = checkResourceOptions('builtInIssuer', options);
  const settings = {
    ...options,
    origin,
    store: host.store as McpStore,
    secret: host.secret as string,
    path: withoutTrailingSlash(options.path ?? '/oauth/mcp').replace(/^\/?/, '/'),
    tokenPrefix: options.tokenPrefix ?? 'mcpo_',
    appName: options.appName ?? hostName,
    accessTokenTtlMs: options.accessTokenTtlMs ?? HOUR_MS,
    refreshTokenTtlMs: options.refreshTokenTtlMs ?? 30 * 24 * HOUR_MS,
    redirectSchemes: options.redirectSchemes ?? [],
    registrationsPerHour: {
      perAddress: options.registrationsPerHour?.perAddress ?? 60,
      total: options.registrationsPerHour?.total ?? 1200,
    },
  };

  const { loginUrl, store, secret } = settings;
  demand(
    store,
    'give McpModule a store for clients and tokens: redisStore(client), or memoryStore() for one process.',
  );
  demand(secret, 'give McpModule a secret, the same on every replica. `openssl rand -base64 32` makes one.');
  demand(
    typeof settings.signedInUserId === 'function',
    "give signedInUserId, a function that reads the app's login from a request.",
  );
  demand(typeof settings.userOf === 'function', 'give userOf, a function that loads a user by id.');
  demand(
    typeof loginUrl === 'function' ||
      parseUrl(loginUrl)?.protocol.startsWith('http') ||
      (typeof loginUrl === 'string' && loginUrl.startsWith('/')),
    "give loginUrl, the app's sign-in page, as a path such as '/login' or as a full URL.",
  );
  demand(/^(\/[\w~-][\w.~-]*)+$/.test(settings.path), "path must be plain, such as '/oauth/mcp'.");
  demand(
    /^[\w-]+$/.test(settings.tokenPrefix),
    "tokenPrefix must be letters, digits, - and _, such as 'mcpo_'.",
  );
  for (const name of ['accessTokenTtlMs', 'refreshTokenTtlMs'] as const) {
    demand(
      Number.isSafeInteger(settings[name]) && settings[name] >= 1000,
      `${name} must be a whole number of milliseconds, 1000 or more.`,
    );
  }
  demand(
    Object.values(settings.registrationsPerHour).every((n) => Number.isInteger(n) && n >= 0),
    'registrationsPerHour must hold whole numbers, such as { perAddress: 60, total: 1200 }.',
  );
  demand(
    settings.redirectSchemes.every((scheme) => /^[a-z][a-z\d+.-]*$/.test(scheme)),
    "redirectSchemes must be bare and in lower case, such as ['cursor'].",
  );
  return settings;
}

function demand(condition: unknown, fix: string): void {
  if (!condition) throw new Error(`builtInIssuer: ${fix}`);
}
