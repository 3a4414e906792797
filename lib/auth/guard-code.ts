import { Reflector } from '@nestjs/core';
import { type Guard, isThrottler } from '../enhancers/guards.js';
import { lineage } from '../utils/values.js';

// What a guard's source suggests, for decisions that must be made without running it.

/** The source of a guard and of its base classes. */
export function codeOf({ type, instance }: Guard): string {
  const classes = type && type !== Object ? lineage(type) : [];
  return [...classes, Reflect.get(instance ?? {}, 'canActivate')].map(String).join('\n');
}

const CREDENTIAL = /auth|login|header|cookie|session|token|key|user/i;
const STORE_WRITE =
  /enterWith|getStore|\bcls\w*\.|\.set\(|(set|enter|use|bind)\w*tenant\w*\)?\(|tenan\w+\.(set|enter|use|bind|run|switch)/i;
const REQUEST_WRITE = /\b(req(uest)?|getRequest\(\))(\.|\[['"])(?!user\b)[\w.'"[\]]+\s*(\?\?)?=[^=]/;
const USER_WRITE = /\b(req(uest)?|getRequest\(\))(\.user|\[['"]user['"]\])\s*(\?\?)?=[^=]/;
const REQUEST_VARIABLE = /([\w$]+)\s*=\s*[\w$.()\s]*\bgetRequest\(\)(?!\s*[.[?])/g;
const VARIABLE = /(?<![\w$.])[\w$]+/g;
const TENANT = /tenant|\borg(_?id)?\b|organi[sz]ation|workspace|company/i;

/** Whether its source mentions a credential. A guard whose source does not is assumed to be no login. */
export const mentionsCredential = (guard: Guard): boolean => CREDENTIAL.test(codeOf(guard));

export const mentionsUser = (guard: Guard): boolean => /login|session|token|user/i.test(codeOf(guard));

export const mentionsTenant = (guard: Guard): boolean => TENANT.test(codeOf(guard));

/** A guard with a `Reflector`, such as a roles guard, may have nothing to check. Any other is assumed to restrict. */
export const readsDecorators = ({ instance }: Guard): boolean =>
  Object.values(instance ?? {}).some((field) => field instanceof Reflector);

export const readsAsyncStore = (guard: Guard): boolean => /getStore\(|\bcls\w*\.get\(/i.test(codeOf(guard));

export const readsArguments = (guard: Guard): boolean => /\b(params|query|body)\b/.test(codeOf(guard));

/** The code with each variable that is given the request renamed `request`, since a minifier leaves any name. */
function withRequestNamed(code: string): string {
  const names = new Set([...code.matchAll(REQUEST_VARIABLE)].map(([, name]) => name));
  return code.replace(VARIABLE, (name) => (names.has(name) ? 'request' : name));
}

export const setsUser = (guard: Guard): boolean => USER_WRITE.test(withRequestNamed(codeOf(guard)));

/** Whether it writes to a store, or to a field of the request other than `user`. */
export const setsUpMoreThanUser = (code: string): boolean =>
  STORE_WRITE.test(code) || REQUEST_WRITE.test(withRequestNamed(code));

/** Whether it opens an async store for the guards after it, as nestjs-cls's guard does. */
export const opensAsyncStore = (guard: Guard): boolean =>
  codeOf(guard).includes('.enterWith(') && !mentionsCredential(guard);

/** Whether one of `auth.guards` could be a login. */
export const mayLogIn = (guard: Guard): boolean => !isThrottler(guard) && !opensAsyncStore(guard);
