/**
 * Text under keys that expire. Each operation is atomic across every process that shares the store, and rejects
 * when the store is down, slow or full.
 *
 * @example
 * McpModule.forRoot({ store: memoryStore() });
 */
export interface McpStore {
  /** Returns undefined for a key that is free or has expired. */
  get(key: string): Promise<string | undefined>;
  /** Replaces both the value and the lifetime. */
  set(key: string, value: string, ttlMs: number): Promise<void>;
  /** Writes only where the key is free. Gives the value that is already there, or `undefined` after writing. */
  add(key: string, value: string, ttlMs: number): Promise<string | undefined>;
  /** Replaces the value only while it is still `expected`, and says whether it did. No `next` deletes the key. */
  swap(key: string, expected: string, next?: { value: string; ttlMs: number }): Promise<boolean>;
  /** Deleting a free key is no error. */
  delete(key: string): Promise<void>;
}

/** How much a store has room for. */
export interface Capacity {
  bytes: number;
  keys: number;
  /** Whether only this process uses the store. */
  isLocal: boolean;
}

/** The method by which the built-in stores give their capacity. A symbol, since it is no part of `McpStore`. */
export const CAPACITY = Symbol.for('nestjs-mcp-tools:capacity');

/** Where a store that replicas share has its `PubSub`. */
export const PUB_SUB = Symbol.for('nestjs-mcp-tools:pub-sub');

export interface Subscription {
  /** Settles when messages can first be received. */
  connected: Promise<void>;
  close(): void;
}

/** Messages to every process that shares the store. One that is not connected misses them. */
export interface PubSub {
  publish(channel: string, message: string): Promise<void>;
  subscribe(
    channel: string,
    on: { onMessage: (message: string) => void; onConnect: () => void },
  ): Subscription;
}

export interface SharedStore extends McpStore {
  [PUB_SUB]?: PubSub;
}

export interface SizedStore extends McpStore {
  [CAPACITY]?(): Capacity | undefined;
}

/** Writes only if the key still has `expected`, or is still free where that is `undefined`. Returns whether it did. */
export async function writeIfUnchanged(
  store: McpStore,
  key: string,
  expected: string | undefined,
  next: { value: string; ttlMs: number },
): Promise<boolean> {
  if (expected !== undefined) return store.swap(key, expected, next);
  return (await store.add(key, next.value, next.ttlMs)) === undefined;
}
