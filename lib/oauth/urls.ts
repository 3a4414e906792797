const LOOPBACK_HOSTS = new Set(['localhost', '127.0.0.1', '[::1]']);

export function isLoopback(url: URL): boolean {
  return LOOPBACK_HOSTS.has(url.hostname);
}

/** Whether tokens and keys may travel to this URL: over TLS, or without leaving the machine. */
export function isSecure(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url));
}

export function parseUrl(text: unknown): URL | undefined {
  return typeof text === 'string' && URL.canParse(text) ? new URL(text) : undefined;
}

export function withoutTrailingSlash(text: string): string {
  return text.endsWith('/') ? text.slice(0, -1) : text;
}

/** Splits a request's target. The query keeps its question mark. */
export function splitUrl(url = ''): { path: string; query: string } {
  const mark = url.indexOf('?');
  return mark < 0 ? { path: url, query: '' } : { path: url.slice(0, mark), query: url.slice(mark) };
}

/** What identifies a resource. Clients differ in the letter case of the host, in a final slash and in the query. */
export function resourceId(text: unknown): string | undefined {
  const url = parseUrl(text);
  return url && withoutTrailingSlash(splitUrl(url.href).path);
}

/** Reads an option that identifies a server, and fails the boot where it cannot. */
export function identifierUrl(place: string, value: unknown, example: string): URL {
  const url = parseUrl(value);
  if (url && isSecure(url) && !url.username && !/[?#\s]/.test(value as string)) return url;
  throw new Error(
    `${place} is ${JSON.stringify(value)}. Give an https URL with no query or fragment, such as ` +
      `'${example}'. Plain http is for localhost only.`,
  );
}

/** The path of a well-known document about `subject` (RFC 8414 section 3.1, RFC 9728 section 3.1). */
export function wellKnownPath(name: string, subject: URL): string {
  return `/.well-known/${name}${withoutTrailingSlash(subject.pathname)}`;
}
