import { Injectable } from '@nestjs/common';
import fc from 'fast-check';
import { McpArg, type McpStore, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { decodeCall, decodeState, encodeCall, encodeState } from '../../lib/tasks/task-record.js';
import { apiKey, authenticate } from '../protection/support/logins.js';
import { closeApps, sleep, startApp } from '../support/app.js';
import stored from './stored-v1.json';
import { taskClient, textOf } from './support.js';

let runs = 0;
let beforeReturning = () => {};

@Injectable()
class Echoes {
  @McpTool({ description: 'Repeats a letter.', task: true, timeoutMs: 60_000 })
  repeat(@McpArg('times') times: number) {
    runs++;
    beforeReturning();
    return 'x'.repeat(times);
  }
}

const start = (mcp: object) => startApp({ providers: [Echoes], mcp: { auth: authenticate, ...mcp } });

/** A memory store that fails while `isDown`. */
function flakyStore() {
  const inner = memoryStore() as any;
  const store: any = { isDown: false, failures: 0 };
  for (const name of ['get', 'set', 'add', 'swap', 'delete'])
    store[name] = (...args: unknown[]) =>
      store.isDown ? (store.failures++, Promise.reject(new Error('down'))) : inner[name](...args);
  return store as McpStore & { isDown: boolean; failures: number };
}

beforeEach(() => {
  runs = 0;
  beforeReturning = () => {};
});
afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

describe('stored tasks', () => {
  it('need a store', () => expect(start({})).rejects.toThrow(/Echoes\.repeat: a task needs a store/));

  it("count against their caller's share alone, and expire", async () => {
    const app = await start({
      store: memoryStore(),
      storeLimits: { callerBytes: 50_000 },
      tasks: { ttlMs: 1000 },
    });
    const admin = taskClient(app, apiKey('admin'));
    const first = await admin.run('repeat', { times: 60_000 });
    expect([textOf(first).length, first.ttlMs]).toEqual([60_000, 61_000]);
    expect((await admin.call('repeat', { times: 1 })).text).toMatch(/^UNAVAILABLE: The room for tasks/);
    expect(textOf(await taskClient(app, apiKey('member')).run('repeat', { times: 1 }))).toBe('x');
    expect(runs).toBe(2);

    const now = Date.now.bind(Date);
    jest.spyOn(Date, 'now').mockImplementation(() => now() + 70_000);
    expect((await admin.rpc('get', first.taskId)).error.code).toBe(-32602);
    expect(textOf(await admin.run('repeat', { times: 1 }))).toBe('x');
  });

  it('start nothing while the store is down, and keep a result that came meanwhile', async () => {
    const store = flakyStore();
    const admin = taskClient(await start({ store, tasks: { leaseMs: 40 } }), apiKey('admin'));
    beforeReturning = () => (store.isDown = true);
    const id = await admin.start('repeat', { times: 2 });
    expect((await admin.call('repeat', { times: 1 })).text).toMatch(/^UNAVAILABLE: /);
    expect((await admin.rpc('get', id)).error.code).toBe(-32603);
    while (store.failures < 12) await sleep(10);
    store.isDown = false;
    expect([textOf(await admin.waitFor(id)), runs]).toEqual(['xx', 1]);
  });

  it('open in format v1, and one whose process has died ends as OUTCOME_UNKNOWN', async () => {
    const store = memoryStore();
    for (const [key, value] of Object.entries(stored.records)) await store.set(key, value, 60_000);
    const admin = taskClient(await start({ store, tasks: { leaseMs: 40 } }), apiKey('admin'));
    expect(textOf((await admin.rpc('get', stored.completed)).result)).toBe('xxx');
    expect(textOf((await admin.rpc('get', stored.running)).result)).toMatch(/^OUTCOME_UNKNOWN: /);
  });

  it('read back as they were written, whatever their text', () => {
    const text = fc.string({ unit: 'binary' });
    const roundTrip = fc.property(text, text, (id, value) => {
      const call = { server: value, tool: value, args: JSON.stringify({ value }) } as never;
      const answer = { outcome: value, status: 200, result: `"a":\n${JSON.stringify(value)}` };
      const state = { createdAt: 1, updatedAt: 2, expiresAt: 3, end: { answer, stage: 'returned' as const } };
      expect([decodeCall(id, encodeCall(id, call)), decodeState(encodeState(state))]).toEqual([call, state]);
      expect(() => decodeCall(`${id}x`, encodeCall(id, call))).toThrow('unable to authenticate');
    });
    fc.assert(roundTrip, { seed: 18 });
  });
});
