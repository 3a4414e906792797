import type { Request } from 'express';
import { publicOrigin } from '../../address.js';

function returnPath({ query: { returnTo } }: Request): string | undefined {
  return typeof returnTo === 'string' && returnTo.startsWith('/') ? returnTo : undefined;
}

/** Where to go after signing in. After the origin, a path cannot name another site, however many slashes it has. */
export function returnUrl(request: Request): string | undefined {
  const path = returnPath(request);
  return path && publicOrigin() + path;
}

/** The URL of a login route, which passes on the request's `returnTo`. */
export function loginUrl(request: Request, route = ''): string {
  const returnTo = returnPath(request);
  return `${publicOrigin()}/api/login${route}${returnTo ? `?returnTo=${encodeURIComponent(returnTo)}` : ''}`;
}
