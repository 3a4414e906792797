import { randomUUID } from 'node:crypto';
import { LONGEST_TIMER_MS, StoreTimeout, withStoreTimeout } from '../store/limits.js';
import type { McpStore } from '../store/mcp-store.js';
import type { Backlog } from './backlog.js';
import type { Lease } from './claim.js';
import { decode, encode, type KeyRecord } from './record.js';

export interface KeyLeaseSettings {
  store: McpStore;
  backlog: Backlog;
  ttlMs: number;
  leaseMs: number;
  onError(error: unknown): void;
}

/**
 * One call's attempt to hold a key, and its lease if it gets it.
 *
 * A lapsed lease never frees the key: it only changes what retries are told. So clocks that disagree, or a
 * process that stalls, cannot cause a second run.
 */
export class KeyLease implements Lease {
  private readonly owner = randomUUID();
  /** The running record as this call last saw it. Writes are conditional on it, so a late one changes nothing. */
  private written = '';
  private renewal?: NodeJS.Timeout;
  private ending?: Promise<void>;

  constructor(
    private readonly settings: KeyLeaseSettings,
    private readonly key: string,
    private readonly digest: string,
  ) {}

  /** Takes the key, or gives the text that another call left there. Rejects where the store cannot say. */
  async take(): Promise<string | undefined> {
    const { value, ttlMs } = this.running();
    this.written = value;
    const adding = this.add(value, ttlMs);
    try {
      const held = await withStoreTimeout(adding);
      if (held !== undefined && held !== value) return held;
    } catch (error) {
      // The write may have landed, or may yet. No tool runs under it, so it is taken back, now and once it settles.
      const undo = () => this.settings.backlog.add(() => withStoreTimeout(this.replace(undefined)));
      if (error instanceof StoreTimeout) void adding.then(undo, undo);
      undo();
      throw error;
    }
    this.scheduleRenewal();
    return undefined;
  }

  keep(answer: string): Promise<void> {
    return this.end({ state: 'done', digest: this.digest, answer });
  }

  release(): Promise<void> {
    return this.end(undefined);
  }

  abandon(): Promise<void> {
    return this.end({ state: 'unknown', digest: this.digest });
  }

  /** Turns a custom store's synchronous throw into a rejection. */
  private async add(value: string, ttlMs: number): Promise<string | undefined> {
    return this.settings.store.add(this.key, value, ttlMs);
  }

  private running(): Stored {
    const { ttlMs, leaseMs } = this.settings;
    const leaseUntil = Date.now() + leaseMs;
    const value = encode({ state: 'running', digest: this.digest, owner: this.owner, leaseUntil });
    return { value, ttlMs: leaseMs + ttlMs };
  }

  private scheduleRenewal(): void {
    const delay = Math.min(this.settings.leaseMs / 3, LONGEST_TIMER_MS);
    this.renewal = setTimeout(() => void this.renew(), delay).unref();
  }

  private async renew(): Promise<void> {
    try {
      await withStoreTimeout(this.replace(this.running(), () => !this.ending));
    } catch (error) {
      this.settings.onError(error);
    }
    if (!this.ending) this.scheduleRenewal();
  }

  /** The first ending counts. A later one waits for its write, as a shutdown must. */
  private end(record: KeyRecord | undefined): Promise<void> {
    return (this.ending ??= this.writeEnding(record));
  }

  private async writeEnding(record: KeyRecord | undefined): Promise<void> {
    clearTimeout(this.renewal);
    const next = record && { value: encode(record), ttlMs: this.settings.ttlMs };
    const write = () => withStoreTimeout(this.replace(next));
    try {
      await write();
    } catch (error) {
      this.settings.backlog.add(write);
      this.settings.onError(error);
    }
  }

  /** Replaces or deletes this call's running record, and leaves any other record alone. */
  private async replace(next: Stored | undefined, stillWanted = () => true): Promise<void> {
    const { store } = this.settings;
    while (!(await store.swap(this.key, this.written, next))) {
      if (!stillWanted()) return;
      // Either a renewal landed unseen, or the store lost the record, which `add` then puts back.
      const held = await (next ? this.add(next.value, next.ttlMs) : store.get(this.key));
      if (held === undefined) break;
      const record = decode(held);
      if (record?.state !== 'running' || record.owner !== this.owner || !stillWanted()) return;
      this.written = held;
    }
    if (next && !this.ending) this.written = next.value;
  }
}

interface Stored {
  value: string;
  ttlMs: number;
}
