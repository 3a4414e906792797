import { isIPv6 } from 'node:net';
import type { Settings } from './options.js';
import { Records, type Expiring } from './records.js';

interface Window extends Expiring {
  count: number;
}

/** Counts one use by `subject`, across replicas. Gives the seconds to wait, or 0 where it is within the limit. */
export type RateLimit = (subject: string) => Promise<number>;

export function rateLimit(settings: Settings, name: string, limit: number, windowMs: number): RateLimit {
  const windows = new Records<Window>(settings, `rate-${name}`);
  return async (subject) => {
    let expiresAt = Date.now() + windowMs;
    const counted = await windows.update(subject, (window) => {
      expiresAt = window?.expiresAt ?? expiresAt;
      const count = (window?.count ?? 0) + 1;
      return count > limit ? undefined : { count, expiresAt };
    });
    return counted ? 0 : Math.max(1, Math.ceil((expiresAt - Date.now()) / 1000));
  };
}

/** One subscriber holds a whole IPv6 /64, so that counts as one address. */
export function networkOf(address = ''): string {
  if (!isIPv6(address) || address.includes('.')) return address.replace(/^::ffff:/, '');
  const [head = [], tail = []] = address.split('::').map((half) => (half ? half.split(':') : []));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups
    .slice(0, 4)
    .map((group) => parseInt(group, 16))
    .join(':');
}
