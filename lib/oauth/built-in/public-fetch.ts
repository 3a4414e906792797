import { lookup } from 'node:dns';
import { get, type RequestOptions } from 'node:https';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { Readable } from 'node:stream';

function subnets(family: 'ipv4' | 'ipv6', ranges: string): BlockList {
  const list = new BlockList();
  for (const range of ranges.split(' ')) {
    const [network = '', bits] = range.split('/');
    list.addSubnet(network, Number(bits), family);
  }
  return list;
}

// IANA's special-purpose registries, and multicast.
const SPECIAL_IPV4 = subnets(
  'ipv4',
  '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 ' +
    '192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3',
);
const GLOBAL_IPV6 = subnets('ipv6', '2000::/3');
const SPECIAL_IPV6 = subnets('ipv6', '2001::/23 2001:db8::/32 2002::/16 3fff::/20');

export function isPublicAddress(address: string): boolean {
  if (isIP(address) === 4) return !SPECIAL_IPV4.check(address, 'ipv4');
  return GLOBAL_IPV6.check(address, 'ipv6') && !SPECIAL_IPV6.check(address, 'ipv6');
}

/**
 * Fetches a URL that a stranger chose, following no redirect. It checks the resolved addresses before it
 * connects, and connects to those same addresses. oidc-provider's own guard connects first, and relies on internals of
 * Node's `fetch`: where they differ, it lets everything through.
 */
export function fetchFromPublicHost(
  url: string,
  options: Pick<RequestOptions, 'signal' | 'ca'>,
  isAllowed = isPublicAddress,
): Promise<Response> {
  const refusal = () => new Error('its host is not a public address');
  const guardedLookup: LookupFunction = (hostname, lookupOptions, done) => {
    lookup(hostname, lookupOptions, (error, found, family) => {
      if (error) return done(error, found);
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
      done(addresses.every(isAllowed) ? null : refusal(), found, family);
    });
  };

  return new Promise((resolve, reject) => {
    const literal = new URL(url).hostname.replace(/^\[|\]$/g, '');
    if (isIP(literal) && !isAllowed(literal)) throw refusal();

    const headers = { accept: 'application/json', 'user-agent': 'nestjs-mcp-tools' };
    // A pooled socket would skip the lookup.
    get(url, { ...options, headers, agent: false, lookup: guardedLookup }, (response) => {
      if (response.statusCode !== 200) {
        response.destroy();
        return reject(new Error(`it answered with status ${response.statusCode}`));
      }
      const { 'cache-control': cacheControl = '', expires = '' } = response.headers;
      resolve(
        new Response(Readable.toWeb(response) as ReadableStream, {
          headers: { 'cache-control': cacheControl, expires },
        }),
      );
    }).on('error', reject);
  });
}
