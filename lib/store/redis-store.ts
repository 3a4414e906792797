import type { Cluster, Redis } from 'ioredis';
import { assertPositive, wholeTtl, within } from './limits.js';
import type { McpStore } from './mcp-store.js';

/**
 * The settings of a `redisStore`.
 *
 * @example
 * redisStore(client, { prefix: 'billing:mcp:' });
 */
export interface RedisStoreOptions {
  /** Put before every key. Apps that share a database each need their own. Default `mcp:`. */
  prefix?: string;
  /** How long an operation waits for Redis, reconnecting included. Default 2,500. */
  timeoutMs?: number;
}

// A script, because `SET … NX GET` needs Redis 7.
const ADD = `local held = redis.call('GET', KEYS[1])
if not held then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return held`;

const SWAP = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[2] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) else redis.call('DEL', KEYS[1]) end
return 1`;

/** In these states ioredis sends a command, connects in order to send it, or refuses it. In the rest it queues. */
const SENDING_STATES = new Set(['ready', 'wait', 'end']);

/**
 * A store that replicas share, on the app's own ioredis client. The app connects and closes the client.
 *
 * @example
 * McpModule.forRoot({ store: redisStore(new Redis(process.env.REDIS_URL)) });
 */
export function redisStore(
  client: Redis | Cluster,
  { prefix = 'mcp:', timeoutMs = 2_500 }: RedisStoreOptions = {},
): McpStore {
  // A client of the `redis` package has no `status`, so every operation would wait for it to connect.
  if (typeof client?.status !== 'string') {
    throw new TypeError('redisStore: give it a client of ioredis, such as `new Redis(url)`.');
  }
  assertPositive('redisStore', { timeoutMs });
  // Held here and not in ioredis's queue, which would carry out a write long after its caller was told it failed.
  const unsent = new Set<() => void>();
  let connections = 0;
  client.on('ready', () => {
    connections++;
    for (const send of unsent) send();
    unsent.clear();
  });

  /**
   * After a reconnect ioredis repeats the commands that had no reply. `mayBeEcho` marks the replies that a
   * conditional write would give on meeting its own first effect, which must not pass for a lost race.
   */
  async function run<T>(command: () => Promise<T>, mayBeEcho?: (reply: T) => boolean): Promise<T> {
    let sentOn = connections;
    let send!: () => void;
    const replied = new Promise<T>((resolve) => {
      send = () => {
        sentOn = client.status === 'wait' ? connections + 1 : connections;
        resolve(command());
      };
    });
    if (SENDING_STATES.has(client.status)) send();
    else unsent.add(send);

    const reply = await within(timeoutMs, replied, () => {
      unsent.delete(send);
      return new Error(`Redis did not answer within ${timeoutMs} ms (its client is "${client.status}").`);
    });
    if (connections > sentOn && mayBeEcho?.(reply)) {
      throw new Error('The connection to Redis broke during a write, which may have taken effect.');
    }
    return reply;
  }

  return {
    async get(key) {
      return (await run(() => client.get(prefix + key))) ?? undefined;
    },
    async set(key, value, ttlMs) {
      const ttl = wholeTtl(ttlMs);
      await run(() => client.set(prefix + key, value, 'PX', ttl));
    },
    async add(key, value, ttlMs) {
      const ttl = wholeTtl(ttlMs);
      const held = await run(
        () => client.eval(ADD, 1, prefix + key, value, ttl),
        (reply) => reply === value,
      );
      return typeof held === 'string' ? held : undefined;
    },
    async swap(key, expected, next) {
      const replacement = next ? [next.value, wholeTtl(next.ttlMs)] : [];
      return run(
        async () => Number(await client.eval(SWAP, 1, prefix + key, expected, ...replacement)) === 1,
        (swapped) => !swapped,
      );
    },
    async delete(key) {
      await run(() => client.del(prefix + key));
    },
  };
}
