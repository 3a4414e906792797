import type { IncomingHttpHeaders } from 'node:http';
import type { OAuthCaller } from '../mcp-oauth.js';
import type { McpRequest } from '../mcp-request.js';
import type { McpServerOptions } from '../mcp.options.js';
import { andThen, type Awaitable } from '../utils/values.js';

/** What the endpoint's own authentication found out. */
export interface Caller {
  /** Absent unless the endpoint itself set `request.user`. */
  user?: unknown;
  /** Whether the permissions of `user` also limit any user that a later guard sets in its place. */
  bounds?: boolean;
  /** The permissions that came with the credential, in place of `permissionsOf`. */
  granted?: readonly string[];
  oauth?: OAuthCaller;
  /** The user that middleware had set before the endpoint's authentication ran. */
  userBefore?: unknown;
  /** The headers that the caller sent, where `actAs` has replaced their credential. */
  ownHeaders?: IncomingHttpHeaders;
}

export const NOBODY: Caller = {};
const NONE: readonly string[] = Object.freeze([]);

/** Anything but a list grants nothing: `'admin:read'.includes('admin')` would be true. */
export function asPermissions(held: unknown): readonly string[] {
  return Array.isArray(held) ? (held as string[]) : held instanceof Set ? [...(held as Set<string>)] : NONE;
}

export function permissionsOfUser(
  options: McpServerOptions,
  user: unknown,
  request: McpRequest,
): Awaitable<readonly string[]> {
  if (!user) return NONE;
  if (!options.permissionsOf) return asPermissions((user as { permissions?: unknown }).permissions);
  return andThen(options.permissionsOf(user, request), asPermissions);
}

/** What the request's present user may do. */
export function permissionsOf(
  options: McpServerOptions,
  caller: Caller,
  request: McpRequest,
): Awaitable<readonly string[]> {
  const { user } = request as { user: unknown };
  if (!caller.bounds) return permissionsOfUser(options, user, request);
  const own = caller.granted ?? permissionsOfUser(options, caller.user, request);
  if (user === caller.user) return own;
  // After `actAs`, the app's login has loaded the same person, perhaps without a `permissions` field.
  const isSilent =
    !options.permissionsOf && (user as { permissions?: unknown } | null)?.permissions === undefined;
  if (caller.ownHeaders && isSilent) return own;
  return andThen(own, (bound) =>
    andThen(permissionsOfUser(options, user, request), (held) => held.filter((name) => bound.includes(name))),
  );
}

function givenId({ callerIdOf }: McpServerOptions, request: McpRequest): unknown {
  const user = request.user as Record<string, unknown> | undefined;
  if (!callerIdOf) return user?.id ?? user?.sub ?? user?.userId;
  if (user) return callerIdOf(user, request);
  // An app without users may identify callers by the request. In an app with users, `user.id` throws here.
  try {
    return callerIdOf(user, request);
  } catch {
    return undefined;
  }
}

export function callerIdOf(options: McpServerOptions, request: McpRequest): string | undefined {
  const id = givenId(options, request);
  // An ObjectId's JSON is its digits. As strings, all other objects would be "[object Object]".
  const written: unknown = typeof id === 'object' ? (id as { toJSON?(): unknown } | null)?.toJSON?.() : id;
  const isId =
    (typeof written === 'string' && written !== '') ||
    typeof written === 'bigint' ||
    Number.isFinite(written);
  return isId ? String(written) : undefined;
}
