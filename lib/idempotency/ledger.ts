import { setTimeout as sleep } from 'node:timers/promises';
import { McpToolError } from '../mcp-tool.error.js';
import { assertPositive } from '../store/limits.js';
import type { McpStore } from '../store/mcp-store.js';
import { Backlog } from './backlog.js';
import type { Claim, KeyedCall } from './claim.js';
import { KeyLease } from './key-lease.js';
import { decode, identify } from './record.js';

export interface LedgerOptions {
  /** How long a key is remembered after its call has ended. */
  ttlMs: number;
  /** How long after its last sign of life a running call counts as dead. Default 10,000. */
  leaseMs?: number;
  /** How long a retry waits for the running call's answer. Default 10,000. */
  waitMs?: number;
  /** Receives each failure of the store. */
  onError(error: unknown): void;
}

export interface Ledger {
  /**
   * Gives the right to run the call, or its kept answer. Otherwise throws an `McpToolError` that says why not.
   * `maxWaitMs` shortens `waitMs`, so that a retry hears `IN_PROGRESS` before its own time is up.
   */
  claim(call: KeyedCall, maxWaitMs?: number): Promise<Claim>;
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

/** Decides, across every process that shares the store, which one call of each key runs. */
export function createLedger(store: McpStore, options: LedgerOptions): Ledger {
  const { ttlMs, leaseMs = 10_000, waitMs = 10_000 } = options;
  assertPositive('idempotency', { ttlMs, leaseMs, ...(waitMs !== 0 && { waitMs }) });
  const onError = (error: unknown) => options.onError(error);
  const settings = { store, ttlMs, leaseMs, onError, backlog: new Backlog(onError) };

  return {
    async claim(call, maxWaitMs = waitMs) {
      const { key, digest } = identify(call);
      const lease = new KeyLease(settings, key, digest);
      const waitUntil = Date.now() + Math.min(waitMs, maxWaitMs);

      for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, SLOWEST_POLL_MS)) {
        const askedAt = Date.now();
        const held = await lease.take().catch((error: unknown) => {
          onError(error);
          throw refusal('UNAVAILABLE');
        });
        if (held === undefined) return { lease: lease };

        const record = decode(held);
        if (record && record.digest !== digest) throw refusal('IDEMPOTENCY_CONFLICT');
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
