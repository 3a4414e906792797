import { checkAt } from '../utils/boot-error.js';
import { checkOptions, type Rule, TEXT } from '../utils/option-rules.js';
import { identifierUrl } from './urls.js';

export interface ResourceOptions {
  /** The endpoint's public URL, as clients are given it. Tokens must be issued for it. */
  resource: string;
  /** Each scope on offer, which is the name of a permission, with the sentence that describes it to a person. */
  scopes: Record<string, string>;
  /** One of `scopes`. Without it, tools that have no `@McpPermissions` are out of every OAuth caller's reach. */
  defaultScope?: string;
}

/** RFC 6749 section 3.3. It also keeps a scope from breaking out of a quoted header value. */
export const SCOPE_SYNTAX = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

/** A rule for each option that only one issuer takes. */
export type OwnRules<Options> = Record<Exclude<keyof Options, keyof ResourceOptions>, Rule>;

/** For an option that has a check of its own, with a better message. */
export const CHECKED_APART: Rule = ['anything', () => true];

/** Fails the boot on a mistake in an issuer's options, and returns the resource's URL. */
export function checkIssuerOptions(
  place: string,
  options: ResourceOptions,
  ownRules: Record<string, Rule>,
  needsScopes = true,
): URL {
  const rules = { resource: CHECKED_APART, scopes: CHECKED_APART, defaultScope: TEXT, ...ownRules };
  checkAt(place, () => checkOptions(options, rules));
  const url = identifierUrl(`${place}: resource`, options.resource, 'https://example.com/mcp');
  const scopes = Object.entries(options.scopes ?? {});
  if (Array.isArray(options.scopes) || (needsScopes && scopes.length === 0)) {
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
