import type { ServerResponse } from 'node:http';

/** Of a `Set-Cookie` value, or of one pair of a `Cookie` header. */
export const cookieName = (cookie: string): string => cookie.split('=', 1)[0]!.trim();

export function cookiesSetOn(response: ServerResponse): string[] {
  return [response.getHeader('set-cookie') ?? []].flat().map(String);
}
