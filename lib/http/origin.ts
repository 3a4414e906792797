import { sdk } from '../protocol/sdk.js';

const hasHost = (origin: string, hostnames: string[]): boolean =>
  origin !== '' && sdk().validateOriginHeader(origin, hostnames).ok;

/** An entry with a scheme admits that origin alone; a bare host name admits it on any scheme and port. */
export function originTest(allowed?: string[]): (origin: string) => boolean {
  if (!allowed) return (origin) => hasHost(origin, sdk().localhostAllowedOrigins());
  if (allowed.includes('*')) return () => true;
  const hostnames = allowed.filter((entry) => !entry.includes('://')).map((entry) => entry.toLowerCase());
  const origins = new Set(
    allowed
      .filter((entry) => entry.includes('://'))
      .map((entry) => new URL(entry))
      .map(({ protocol, host }) => `${protocol}//${host}`),
  );
  return (origin) => origins.has(origin) || hasHost(origin, hostnames);
}
