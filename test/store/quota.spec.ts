import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { redisStore } from 'nestjs-mcp-tools/redis';
import type { McpStore } from '../../lib/store/mcp-store.js';
import { memoryStore } from '../../lib/store/memory-store.js';
import { createQuota, type Quota } from '../../lib/store/quota.js';
import { sleep } from '../support/app.js';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';

const HOUR = 3_600_000;
const limits = { callerBytes: 100_000, totalBytes: 500_000 };
const owner = (id: string, account = id) => ({ id, account });

/** A store of the user's own: the five methods and nothing else. */
const fiveMethods = (store: McpStore) => Object.fromEntries(Object.entries(store)) as McpStore;

/** How many records of 10 kB the owner is given room for. */
async function fill(quota: Quota, who = owner('a'), ttlMs = HOUR) {
  let records = 0;
  while ((await quota.reserve(who))?.use(10_000, ttlMs)) records++;
  return records;
}

function everyStore(newStore: () => McpStore) {
  it('refuses the caller who has used a share, and no other', async () => {
    const quota = createQuota(newStore(), limits);
    expect([await fill(quota), await fill(quota), await fill(quota, owner('b'))]).toEqual([10, 0, 10]);
  });

  it('bounds all callers together', async () => {
    const quota = createQuota(newStore(), limits);
    let records = 0;
    for (let caller = 0; caller < 10; caller++) records += await fill(quota, owner(`${caller}`));
    expect(records).toBe(49);
  });

  it('gives one account two shares, however many hosts it names', async () => {
    const quota = createQuota(newStore(), limits);
    const onHost = (host: string) => fill(quota, owner(`a@${host}`, 'a'));
    expect([await onHost('x'), await onHost('y'), await onHost('z')]).toEqual([10, 10, 0]);
  });

  it('stops at twice the share for calls that all started in time', async () => {
    const quota = createQuota(newStore(), limits);
    const reservations = await Promise.all(Array.from({ length: 30 }, () => quota.reserve(owner('a'))));
    expect(reservations.filter((reservation) => reservation!.use(50_000, HOUR))).toHaveLength(4);
  });
}

describe('a quota on memoryStore', () => {
  everyStore(memoryStore);

  it('counts running calls, and gives their room back', async () => {
    const quota = createQuota(memoryStore({ maxKeys: 16 }));
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => quota.reserve(owner('a'))));
    expect([Boolean(first), Boolean(second), third]).toEqual([true, true, undefined]);
    first!.release();
    expect(await quota.reserve(owner('a'))).toBeDefined();
  });

  it.each([0, NaN, '100'])('refuses callerBytes: %p', (callerBytes: any) => {
    expect(() => createQuota(memoryStore(), { callerBytes })).toThrow(
      'callerBytes` must be a number above 0',
    );
  });
});

describe("a quota on a store of the user's own", () => {
  everyStore(() => fiveMethods(memoryStore()));

  describe('as time passes', () => {
    beforeEach(() => jest.useFakeTimers());
    afterEach(() => jest.useRealTimers());

    it('gives room back when the records expire, and not before', async () => {
      const quota = createQuota(fiveMethods(memoryStore()), limits);
      await fill(quota);
      await jest.advanceTimersByTimeAsync(HOUR - 1);
      expect(await fill(quota)).toBe(0);
      await jest.advanceTimersByTimeAsync(HOUR / 32 + 1);
      expect(await fill(quota)).toBe(10);
    });

    it('counts each record once, however replicas take turns', async () => {
      const turns = fc.array(fc.tuple(fc.nat(2), fc.nat(1500)), { minLength: 1, maxLength: 9 });
      await fc.assert(
        fc.asyncProperty(turns, async (steps) => {
          const shared = memoryStore();
          const replica = () => createQuota(fiveMethods(shared), limits);
          const replicas = [replica(), replica(), replica()];
          for (const [which, pause] of steps) {
            (await replicas[which]!.reserve(owner('a')))!.use(10_000, HOUR);
            if (pause > 700) await jest.advanceTimersByTimeAsync(pause);
          }
          await jest.advanceTimersByTimeAsync(0);
          expect(await fill(replica())).toBe(10 - steps.length);
        }),
        { seed: 5, numRuns: 30 },
      );
    });
  });
});

describeWithRedis('a quota on Redis', () => {
  let redis: RedisServer;
  beforeAll(async () => {
    redis = await RedisServer.start({ persistent: false });
  });
  afterAll(() => redis.close());

  everyStore(() => redisStore(redis.client(), { prefix: `${randomUUID()}:` }));

  it("follows Redis's maxmemory, and leaves room for other records", async () => {
    const small = await RedisServer.start({ persistent: false, settings: { maxmemory: '8mb' } });
    try {
      const store = redisStore(small.client());
      const quota = createQuota(store);
      await store.get('after the size has been read');
      let records = 0;
      for (let caller = 0; caller < 20; caller++) {
        while ((await quota.reserve(owner(`${caller}`)))?.use(100_000, HOUR))
          await store.set(`${records++}`, 'x'.repeat(100_000), HOUR);
      }
      expect(records).toBe(28);
      await store.set('oauth', 'x'.repeat(500_000), HOUR);
    } finally {
      await small.close();
    }
  });

  it('leaves a lazy client for the app to connect', () => {
    const client = redis.client({ lazyConnect: true });
    createQuota(redisStore(client));
    expect(client.status).toBe('wait');
  });

  it('is shared by replicas', async () => {
    const replica = () => createQuota(redisStore(redis.client()), limits);
    await fill(replica());
    while (await replica().reserve(owner('a'))) await sleep(20);
    expect(await fill(replica(), owner('b'))).toBe(10);
  });
});
