import { type Expiring, ExpiryHeap } from './expiry-heap.js';
import { assertPositive, wholeTtl } from './limits.js';
import { CAPACITY, type McpStore, type SizedStore } from './mcp-store.js';

/**
 * The bounds of a `memoryStore`.
 *
 * @example
 * memoryStore({ maxKeys: 10_000, maxBytes: 16 * 1024 * 1024 });
 */
export interface MemoryStoreOptions {
  /** Default 100,000. */
  maxKeys?: number;
  /** Keys and values together, as UTF-8. The last tenth is for live keys to grow into. Default 128 MiB. */
  maxBytes?: number;
}

interface Entry extends Expiring {
  key: string;
  value: string;
  bytes: number;
}

/** New keys stop short of the bound, so that calls which have already started can still record their answers. */
const SHARE_FOR_NEW_KEYS = 0.9;
/** More than the one key that a write adds, so that expired keys never pile up. */
const SWEPT_PER_WRITE = 4;

/**
 * A store for one process, emptied by a restart. When full it refuses new keys and never forgets a live one.
 *
 * @example
 * McpModule.forRoot({ store: memoryStore() });
 */
export function memoryStore({
  maxKeys = 100_000,
  maxBytes = 128 * 1024 * 1024,
}: MemoryStoreOptions = {}): McpStore {
  assertPositive('memoryStore', { maxKeys, maxBytes });
  const entries = new Map<string, Entry>();
  const expiries = new ExpiryHeap<Entry>();
  let usedBytes = 0;

  function remove(entry: Entry): void {
    entries.delete(entry.key);
    expiries.remove(entry);
    usedBytes -= entry.bytes;
  }

  function live(key: string, now: number): Entry | undefined {
    const entry = entries.get(key);
    if (!entry || entry.expiresAt > now) return entry;
    remove(entry);
    return undefined;
  }

  function sweepOne(now: number): boolean {
    const { earliest } = expiries;
    if (!earliest || earliest.expiresAt > now) return false;
    remove(earliest);
    return true;
  }

  function write(key: string, value: string, ttlMs: number, now: number): void {
    const expiresAt = now + wholeTtl(ttlMs);
    const bytes = Buffer.byteLength(key) + Buffer.byteLength(value);
    const old = live(key, now);
    const fits = () =>
      old
        ? usedBytes - old.bytes + bytes <= maxBytes
        : entries.size < maxKeys && usedBytes + bytes <= maxBytes * SHARE_FOR_NEW_KEYS;

    for (let swept = 0; swept < SWEPT_PER_WRITE || !fits(); swept++) {
      if (!sweepOne(now)) break;
    }
    if (!fits()) {
      throw new Error(
        `The memory store is full: it has ${entries.size} of ${maxKeys} keys and ${usedBytes} of ${maxBytes} bytes, ` +
          `and was given ${bytes} more. Raise maxKeys or maxBytes, or use redisStore.`,
      );
    }

    if (old) remove(old);
    const entry = { key, value, bytes, expiresAt, position: 0 };
    entries.set(key, entry);
    expiries.insert(entry);
    usedBytes += bytes;
  }

  const store: SizedStore = {
    [CAPACITY]: () => ({ bytes: maxBytes, keys: maxKeys, isLocal: true }),
    async get(key) {
      return live(key, Date.now())?.value;
    },
    async set(key, value, ttlMs) {
      write(key, value, ttlMs, Date.now());
    },
    async add(key, value, ttlMs) {
      const now = Date.now();
      const entry = live(key, now);
      if (!entry) write(key, value, ttlMs, now);
      return entry?.value;
    },
    async swap(key, expected, next) {
      const now = Date.now();
      const entry = live(key, now);
      if (entry?.value !== expected) return false;
      if (next) write(key, next.value, next.ttlMs, now);
      else remove(entry);
      return true;
    },
    async delete(key) {
      const entry = entries.get(key);
      if (entry) remove(entry);
    },
  };
  return store;
}
