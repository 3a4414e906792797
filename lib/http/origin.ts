import { localhostAllowedOrigins, validateOriginHeader } from '@modelcontextprotocol/server';

/** An entry with a scheme admits that origin alone; a bare host name admits it on any scheme and port. */
export function originTest(allowed: string[] = localhostAllowedOrigins()): (origin: string) => boolean {
  if (allowed.includes('*')) return () => true;
  const hostnames = allowed.filter((entry) => !entry.includes('://')).map((entry) => entry.toLowerCase());
  const origins = new Set(
    allowed
      .filter((entry) => entry.includes('://'))
      .map((entry) => new URL(entry))
      .map(({ protocol, host }) => `${protocol}//${host}`),
  );
  return (origin) => origins.has(origin) || (origin !== '' && validateOriginHeader(origin, hostnames).ok);
}
