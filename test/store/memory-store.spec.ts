import fc from 'fast-check';
import { memoryStore } from '../../lib/store/memory-store.js';

describe('memoryStore', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  it('refuses new keys when full, and still serves and rewrites the live ones', async () => {
    const store = memoryStore({ maxKeys: 2 });
    await store.set('a', '1', 1000);
    await store.set('b', '2', 1000);

    await expect(store.add('c', '3', 1000)).rejects.toThrow(/full.*Raise maxKeys/);
    await expect(store.set('c', '3', 1000)).rejects.toThrow('full');
    expect(await store.add('a', 'other', 1000)).toBe('1');
    expect(await store.swap('b', '2', { value: 'two', ttlMs: 1000 })).toBe(true);
    await store.delete('a');
    expect(await store.add('c', '3', 1000)).toBeUndefined();
  });

  it('counts UTF-8 bytes, and leaves room for a live key to grow', async () => {
    const store = memoryStore({ maxBytes: 100 });
    await store.set('a', 'é'.repeat(44), 1000);

    await expect(store.add('b', '1', 1000)).rejects.toThrow('full');
    await store.set('a', 'x'.repeat(99), 1000);
    await expect(store.set('a', 'y'.repeat(100), 1000)).rejects.toThrow('full');
    expect(await store.get('a')).toBe('x'.repeat(99));
  });

  it('reclaims as many expired keys as a large value needs, with no timer', async () => {
    const store = memoryStore({ maxBytes: 1000 });
    for (let n = 10; n < 100; n++) await store.set(String(n), '12345678', 1000);
    expect(jest.getTimerCount()).toBe(0);

    jest.advanceTimersByTime(1000);
    expect(await store.add('large', 'x'.repeat(890), 1000)).toBeUndefined();
  });

  it('is full exactly when maxKeys keys are live, whatever order they expire in', async () => {
    const step = fc.record({ key: fc.nat(40), ttl: fc.integer({ min: 1, max: 200 }), wait: fc.nat(8) });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 200, maxLength: 300 }), async (steps) => {
        const store = memoryStore({ maxKeys: 15 });
        const expiries = new Map<number, number>();
        for (const { key, ttl, wait } of steps) {
          jest.advanceTimersByTime(wait);
          for (const [held, at] of expiries) if (at <= Date.now()) expiries.delete(held);
          const fits = expiries.has(key) || expiries.size < 15;
          const [{ status }] = await Promise.allSettled([store.set(String(key), 'v', ttl)]);
          expect(status).toBe(fits ? 'fulfilled' : 'rejected');
          if (fits) expiries.set(key, Date.now() + ttl);
        }
      }),
      { seed: 5, numRuns: 20 },
    );
  });

  it.each([0, -1, NaN, '100'])('refuses maxKeys: %p', (maxKeys) => {
    expect(() => memoryStore({ maxKeys: maxKeys as number })).toThrow('maxKeys must be a number above 0');
  });
});
