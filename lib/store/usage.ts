import { parseJsonOrKeep } from '../utils/values.js';
import { wholeTtl, withStoreTimeout } from './limits.js';
import { type McpStore, writeIfUnchanged } from './mcp-store.js';

/** Byte counts by expiry time. Stored as a JSON list of pairs. */
type Amounts = Map<number, number>;

/** How old this process's copy of a count may be. */
const SYNC_MS = 1_000;
/** Expiries are rounded up by at most this part of the lifetime, so that a count stays a short list. */
const ROUNDING = 1 / 32;

/** Adds `more` to `amounts`, and drops what has expired. */
function merge(amounts: Amounts, more: Iterable<[number, number]> = []): Amounts {
  for (const [expiry, bytes] of more) amounts.set(expiry, (amounts.get(expiry) ?? 0) + bytes);
  const now = Date.now();
  for (const [expiry, bytes] of amounts) if (expiry <= now || bytes <= 0) amounts.delete(expiry);
  return amounts;
}

function liveBytes(amounts: Amounts, now: number): number {
  let sum = 0;
  amounts.forEach((bytes, expiry) => (sum += expiry > now ? bytes : 0));
  return sum;
}

function parse(text: string | undefined): Amounts {
  const pairs = text && parseJsonOrKeep(text);
  return new Map(Array.isArray(pairs) ? (pairs as [number, number][]) : []);
}

/**
 * A count of bytes that expire, which replicas share through one record of the store. Each process adds to its own
 * copy and writes the additions in batches, so that a busy caller costs no round trip for each call.
 */
export class Usage {
  /** Set aside for this process's running calls. */
  reserved = 0;
  private stored: Amounts = new Map();
  private unwritten: Amounts = new Map();
  private syncedAt = 0;
  private writtenAt = 0;
  private syncing?: Promise<void>;

  /** Without `record`, the count is this process's alone. */
  constructor(private readonly record?: { store: McpStore; key: string }) {}

  get bytes(): number {
    const now = Date.now();
    return this.reserved + liveBytes(this.stored, now) + liveBytes(this.unwritten, now);
  }

  /** Returns a promise only if this process's copy of the count is out of date. */
  refresh(): Promise<void> | undefined {
    return this.record && Date.now() - this.syncedAt >= SYNC_MS ? this.sync() : undefined;
  }

  /** The addition is written at once if the last write is a second old, or if `batchBytes` are waiting. */
  add(bytes: number, ttlMs: number, batchBytes: number): void {
    const now = Date.now();
    const ttl = wholeTtl(ttlMs);
    const step = Math.ceil(ttl * ROUNDING);
    merge(this.unwritten, [[Math.ceil((now + ttl) / step) * step, bytes]]);
    if (!this.record) return;
    if (now - this.writtenAt < SYNC_MS && liveBytes(this.unwritten, now) < batchBytes) return;
    this.writtenAt = now;
    // A sync that is under way has missed this addition. After a failure, the next sync writes it.
    void (this.syncing?.then(() => this.sync()) ?? this.sync()).catch(() => {});
  }

  private sync(): Promise<void> {
    return (this.syncing ??= withStoreTimeout(this.exchange()).finally(() => (this.syncing = undefined)));
  }

  /** Reads the other processes' additions, and writes this one's. */
  private async exchange(): Promise<void> {
    const { store, key } = this.record!;
    for (let isDone = false; !isDone;) {
      const text = await store.get(key);
      this.stored = parse(text);
      // A full store must still replay its answers. The additions wait for the next exchange.
      isDone = merge(this.unwritten).size === 0 || (await this.write(text).catch(() => true));
    }
    this.syncedAt = Date.now();
  }

  /** Returns `false` if another process wrote first. */
  private async write(expected: string | undefined): Promise<boolean> {
    const { store, key } = this.record!;
    const batch = [...this.unwritten];
    const sum = merge(parse(expected), batch);
    const next = {
      value: JSON.stringify([...sum]),
      ttlMs: wholeTtl(Math.max(0, ...sum.keys()) - Date.now()),
    };
    if (!(await writeIfUnchanged(store, key, expected, next))) return false;
    this.stored = sum;
    merge(
      this.unwritten,
      batch.map(([expiry, bytes]) => [expiry, -bytes]),
    );
    return true;
  }
}
