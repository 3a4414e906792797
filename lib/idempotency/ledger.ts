import { setTimeout as sleep } from 'node:timers/promises';
import { McpToolError } from '../mcp-tool.error.js';
import { assertPositive, withStoreTimeout } from '../store/limits.js';
import type { McpStore } from '../store/mcp-store.js';
import type { Quota } from '../store/quota.js';
import { Backlog } from './backlog.js';
import { KeyLease, type Lease } from './key-lease.js';
import { type Address, addressOf, decode, type KeyedCall, predatesTenants } from './record.js';

export interface LedgerOptions {
  /** How long a key is remembered after its call has ended. */
  ttlMs: number;
  /** How long after its last renewal a running call counts as dead. Default 10,000. */
  leaseMs?: number;
  /** How long a retry waits for the running call's answer. Default 10,000. */
  waitMs?: number;
  quota: Quota;
  /** Receives each failure of the store. */
  onError(error: unknown): void;
}

export type Claim = { lease: Lease; kept?: undefined } | { kept: string; lease?: undefined };

export interface Ledger {
  /**
   * Returns the lease to run the call, or the stored answer of an earlier run. Otherwise throws an `McpToolError`.
   * `maxWaitMs` shortens `waitMs`, so that a retry receives `IN_PROGRESS` before its own timeout.
   */
  claim(call: KeyedCall, maxWaitMs?: number): Promise<Claim>;
}

/** A record in the store, and the digest that it has if it is this call's. */
interface Found {
  text: string;
  digest: string;
}

const FIRST_POLL_MS = 10;
const SLOWEST_POLL_MS = 250;

const REFUSALS = {
  IDEMPOTENCY_CONFLICT:
    'This idempotencyKey was already used with other arguments, so this call did nothing. ' +
    'To get the earlier answer, send the earlier arguments. For a different action, use a new key.',
  IN_PROGRESS:
    'An earlier call with this idempotencyKey is still running. ' +
    'Wait, then call again with the same key and arguments to get its answer. A new key would do it twice.',
  OUTCOME_UNKNOWN:
    'An earlier call with this idempotencyKey left no answer and may have taken effect. This key will not run again. ' +
    'Check whether it took effect, or ask the user, before you try with a new key.',
  UNAVAILABLE:
    'The idempotencyKey cannot be checked right now, so this call did nothing. ' +
    'Wait, then call again with the same key and arguments.',
};

const SHARE_IS_FULL =
  'The room for answers under idempotency keys is used up (see the storeLimits option of the server), so this call ' +
  'did nothing. Earlier keys still give their answers. New keys work again once those expire.';

/** Decides, across every process that shares the store, which one call of each key runs. */
export function createLedger(store: McpStore, options: LedgerOptions): Ledger {
  const { quota, ttlMs, leaseMs = 10_000, waitMs = 10_000 } = options;
  assertPositive('idempotency', { ttlMs, leaseMs, ...(waitMs !== 0 && { waitMs }) });
  const onError = (error: unknown) => options.onError(error);
  const settings = { store, ttlMs, leaseMs, onError, backlog: new Backlog(onError) };

  const unavailable = (error: unknown): never => {
    onError(error);
    throw refusal('UNAVAILABLE');
  };
  const read = async (key: string) => withStoreTimeout(store.get(key));

  /** A record from before tenants were stored belongs to the first tenant that repeats its call. */
  async function inherited(call: KeyedCall, ownKey: string): Promise<Found | undefined> {
    const { key, digest } = addressOf(call, undefined);
    const text = await read(key);
    if (text === undefined || !predatesTenants(text)) return undefined;
    const heirKey = `${key}:heir`;
    const isRepeat = decode(text)?.digest === digest;
    const heir = await (isRepeat
      ? withStoreTimeout(store.add(heirKey, ownKey, leaseMs + ttlMs))
      : read(heirKey));
    return heir === undefined || heir === ownKey ? { text, digest } : undefined;
  }

  /** Returns the key's lease, or the existing record, or undefined if the key is new and the caller's quota is full. */
  async function take(call: KeyedCall, address: Address): Promise<Lease | Found | undefined> {
    const reservation = await quota.reserve(call.owner);
    const lease = reservation && new KeyLease(settings, address, reservation);
    const text = await (lease ? lease.take() : read(address.key));
    if (text !== undefined) return { text, digest: address.digest };
    if (call.owner.tenant === undefined) return lease;
    const earlier = await inherited(call, address.key).catch((error: unknown) => {
      void lease?.release();
      throw error;
    });
    if (earlier) await lease?.release();
    return earlier ?? lease;
  }

  return {
    async claim(call, maxWaitMs = waitMs) {
      const address = addressOf(call, call.owner.tenant);
      const waitUntil = Date.now() + Math.min(waitMs, maxWaitMs);

      for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, SLOWEST_POLL_MS)) {
        const askedAt = Date.now();
        const found = await take(call, address).catch(unavailable);
        if (!found) throw new McpToolError('UNAVAILABLE', SHARE_IS_FULL);
        if (!('text' in found)) return { lease: found };

        const record = decode(found.text);
        if (record && record.digest !== found.digest) throw refusal('IDEMPOTENCY_CONFLICT');
        if (record?.state === 'done') return { kept: record.answer };
        const alive = record?.state === 'running' && record.leaseUntil > askedAt;
        if (!alive) throw refusal('OUTCOME_UNKNOWN');
        if (askedAt >= waitUntil) throw refusal('IN_PROGRESS');
        await sleep(Math.min(pause, waitUntil - askedAt));
      }
    },
  };
}

function refusal(code: keyof typeof REFUSALS): McpToolError {
  return new McpToolError(code, REFUSALS[code]);
}
