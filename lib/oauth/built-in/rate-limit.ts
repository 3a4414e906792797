import { isIPv6 } from 'node:net';
import type { Settings } from './options.js';
import { Records, type Expiring } from './records.js';

interface Window extends Expiring {
  count: number;
}

/** Counts one use from an address, across replicas. Gives the seconds to wait, or 0 where it is within the limits. */
export type RateLimit = (address: string | undefined) => Promise<number>;

const EVERYONE = 'everyone';

export function rateLimit(
  settings: Settings,
  name: string,
  { perAddress, total }: { perAddress: number; total: number },
  windowMs: number,
): RateLimit {
  const windows = new Records<Window>(settings, `rate-${name}`);
  const fresh = (): Window => ({ count: 0, expiresAt: Date.now() + windowMs });
  const secondsLeft = ({ expiresAt }: Window) => Math.max(1, Math.ceil((expiresAt - Date.now()) / 1000));

  async function count(subject: string, limit: number): Promise<number> {
    let seen = fresh();
    const counted = await windows.update(subject, (window = fresh()) => {
      seen = window;
      return window.count < limit ? { ...window, count: window.count + 1 } : undefined;
    });
    return counted ? 0 : secondsLeft(seen);
  }

  return async (address) => {
    // Read first, so that the total also bounds how many addresses are remembered.
    const everyone = (await windows.get(EVERYONE)) ?? fresh();
    if (everyone.count >= total) return secondsLeft(everyone);
    // Counted last, so that one address cannot use up the total.
    return (await count(`from ${networkOf(address)}`, perAddress)) || count(EVERYONE, total);
  };
}

/** One subscriber holds a whole IPv6 /64, so that counts as one address. */
function networkOf(address = ''): string {
  if (!isIPv6(address) || address.includes('.')) return address.replace(/^::ffff:/, '');
  const [head = [], tail = []] = address.split('::').map((half) => (half ? half.split(':') : []));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups
    .slice(0, 4)
    .map((group) => parseInt(group, 16))
    .join(':');
}
