import type { ModuleRef } from '@nestjs/core';
import type { OAuthHost } from '../../mcp-oauth.js';
import type { Unchecked } from '../../mcp-request.js';
import { DAY_MS, HOUR_MS } from '../../utils/durations.js';
import { FUNCTION, isFunction, listOf, type Rule, TEXT } from '../../utils/option-rules.js';
import { isRecord } from '../../utils/values.js';
import { publicAddress } from '../public-address.js';
import { checkIssuerOptions, type OwnRules, type ResourceOptions } from '../resource-options.js';
import { parseUrl, withoutTrailingSlash } from '../urls.js';
import type { ConsentView } from './pages/consent-page.js';
import type { Html } from './pages/html.js';

type UserId = string | number | null | undefined;
export type LoginUrl = string | ((returnTo: string) => string);

/**
 * The options of `builtInIssuer`.
 *
 * @example
 * const options: BuiltInIssuerOptions = { resource, scopes, signedInUserId, loginUrl: '/login', userOf };
 */
export interface BuiltInIssuerOptions extends ResourceOptions {
  /** Reads the app's own login from the platform's request, after the app's middleware. No guard has run. */
  signedInUserId?(request: Unchecked, moduleRef: ModuleRef): UserId | Promise<UserId>;
  /** Where a signed-out person goes, with `returnTo` added to its query. A function builds the URL itself. */
  loginUrl?: LoginUrl;
  /** Where "Not you?" leads, with `returnTo`. Default `loginUrl`. Set it if that page skips a signed-in person. */
  switchAccountUrl?: LoginUrl;
  /**
   * In place of `signedInUserId` and `loginUrl`, for an app without a cookie login: the issuer shows a sign-in form, and
   * this returns the user's id. Nothing, or a thrown 400, 401, 403, 404 or 422, means a wrong username or password.
   */
  verifyLogin?(
    credentials: { username: string; password: string },
    moduleRef: ModuleRef,
  ): UserId | Promise<UserId>;
  /** Loads the app's user on each request; no user means 401. */
  userOf(id: string, moduleRef: ModuleRef): unknown;
  /** Where the issuer's endpoints are. No global prefix is added. Default `/oauth/mcp`. */
  path?: string;
  /** Starts every token, and distinguishes them from the app's other bearer tokens. Default `mcpo_`. */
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

const matching = (pattern: RegExp) => (value: unknown) => typeof value === 'string' && pattern.test(value);

const LIFETIME: Rule = [
  'a whole number of milliseconds, 1000 or more',
  (value) => Number.isSafeInteger(value) && (value as number) >= 1000,
];

const PAGE: Rule = [
  "a path such as '/login', a full URL or a function",
  (value) => isFunction(value) || matching(/^\//)(value) || !!parseUrl(value)?.protocol.startsWith('http'),
];

const RULES: OwnRules<BuiltInIssuerOptions> = {
  signedInUserId: FUNCTION,
  loginUrl: PAGE,
  switchAccountUrl: PAGE,
  verifyLogin: FUNCTION,
  userOf: FUNCTION,
  path: ["plain, such as '/oauth/mcp'", matching(/^\/?[\w~-][\w.~-]*(\/[\w~-][\w.~-]*)*\/?$/)],
  tokenPrefix: ["letters, digits, - and _, such as 'mcpo_'", matching(/^[\w-]+$/)],
  appName: TEXT,
  accountNameOf: FUNCTION,
  consentPage: FUNCTION,
  accessTokenTtlMs: LIFETIME,
  refreshTokenTtlMs: LIFETIME,
  redirectSchemes: listOf("bare schemes in lower case, such as ['cursor']", matching(/^[a-z][a-z\d+.-]*$/)),
  registrationsPerHour: [
    'whole numbers, such as { perAddress: 60, total: 1200 }',
    (value) =>
      isRecord(value) &&
      Object.entries(value).every(
        ([name, count = 0]) =>
          ['perAddress', 'total'].includes(name) && Number.isInteger(count) && (count as number) >= 0,
      ),
  ],
  fetchClientMetadata: FUNCTION,
};

/** Fills in the defaults, and fails the boot on a mistake. */
export function resolveSettings(options: BuiltInIssuerOptions, host: OAuthHost) {
  const { origin, host: hostName } = checkIssuerOptions('builtInIssuer', options, RULES);
  demand(
    host.store,
    'give McpModule a store for clients and tokens: redisStore(client), or memoryStore() for one process.',
  );
  demand(
    host.secret,
    'give McpModule a secret, the same on every replica. `openssl rand -base64 32` makes one.',
  );
  demand(options.userOf !== undefined, 'give userOf, a function that loads a user by id.');
  checkLogin(options);

  const { prefix } = publicAddress(options.resource, host);
  const given = withoutTrailingSlash(options.path ?? '/oauth/mcp').replace(/^\/?/, '/');
  // `path` may be written with the proxy's prefix or without.
  const path = options.path && given.startsWith(`${prefix}/`) ? given.slice(prefix.length) : given;
  return {
    ...options,
    origin,
    store: host.store,
    secret: host.secret,
    /** As the app sees it. */
    path,
    /** As browsers and clients see it. */
    publicPath: prefix + path,
    tokenPrefix: options.tokenPrefix ?? 'mcpo_',
    appName: options.appName ?? hostName,
    accessTokenTtlMs: options.accessTokenTtlMs ?? HOUR_MS,
    refreshTokenTtlMs: options.refreshTokenTtlMs ?? 30 * DAY_MS,
    redirectSchemes: options.redirectSchemes ?? [],
    registrationsPerHour: {
      perAddress: options.registrationsPerHour?.perAddress ?? 60,
      total: options.registrationsPerHour?.total ?? 1200,
    },
  };
}

function checkLogin(options: BuiltInIssuerOptions): void {
  if (options.verifyLogin !== undefined) {
    const clash = (['signedInUserId', 'loginUrl', 'switchAccountUrl'] as const).find((name) => options[name]);
    return demand(!clash, `verifyLogin brings its own sign-in form. Remove it, or remove ${clash}.`);
  }
  demand(
    options.signedInUserId !== undefined,
    "give signedInUserId, a function that reads the app's cookie login from a request, or else verifyLogin, which checks a password.",
  );
  demand(
    options.loginUrl,
    "give loginUrl, the app's sign-in page, as a path such as '/login' or as a full URL.",
  );
}

function demand(condition: unknown, fix: string): asserts condition {
  if (!condition) throw new Error(`builtInIssuer: ${fix}`);
}
