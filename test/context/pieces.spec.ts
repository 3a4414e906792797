import { Controller, ForbiddenException, Get, Injectable, Param, Post, UseGuards } from '@nestjs/common';
import { Throttle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { McpResult, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { z } from 'zod';
import { bearer, closeApps, PLATFORMS, type Sending, startApp, type TestApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';

const LIMIT = 2000;
const rowsOf = (length: number) => Array.from({ length }, (_, id) => ({ id, name: `Car number ${id}` }));
const STORY = 'Once "upon" a time.\n'.repeat(400);
let state = { rows: rowsOf(300), runs: 0, closedShop: '' };

@Injectable()
class Login {
  canActivate(context: any) {
    const request = context.switchToHttp().getRequest();
    request.user = { id: request.headers.authorization };
    return true;
  }
}

@Injectable()
class OpenShop {
  canActivate(context: any) {
    if (context.switchToHttp().getRequest().params.shop === state.closedShop) throw new ForbiddenException();
    return true;
  }
}

@Controller('shops/:shop')
@UseGuards(OpenShop)
class ShopsController {
  @Get()
  @McpTool({ description: 'Reads.' })
  read(@Param('shop') shop: string) {
    return { shop, run: ++state.runs, page: { rows: state.rows } };
  }

  @Post()
  @McpTool({ description: 'Writes.' })
  write(@Param('shop') shop: string) {
    return this.read(shop);
  }
}

const readOnly = { description: 'Reads.', annotations: { readOnlyHint: true } };

@Injectable()
class Shapes {
  @McpTool(readOnly)
  story() {
    return STORY;
  }

  @McpTool(readOnly)
  blocks() {
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' } as const;
    return new McpResult({ content: [{ type: 'text', text: STORY }, image] });
  }

  @McpTool(readOnly)
  twoLists() {
    return { cars: rowsOf(200), vans: rowsOf(100) };
  }

  @McpTool({
    ...readOnly,
    output: z.record(z.string(), z.array(z.object({ id: z.int(), name: z.string() }))),
  })
  byCity() {
    return { lyon: rowsOf(200) };
  }

  @McpTool({ description: 'Writes.', idempotencyKey: true })
  keyed() {
    return { run: ++state.runs, rows: state.rows };
  }
}

const [ann, bob] = [bearer('ann'), bearer('bob')];
const north = { shop: 'north' };

async function readAll(app: TestApp, name: string, args: object, more: object = {}, sending: Sending = ann) {
  const pieces = [];
  for (let answer = await app.call(name, args, sending); ;) {
    expect(answer.text.length).toBeLessThanOrEqual(LIMIT);
    expect(JSON.parse(answer.text)).toEqual(answer.data);
    pieces.push(answer.data);
    if (!answer.data._more) return pieces;
    answer = await app.call('read_more', { cursor: answer.data._more.cursor, ...more }, sending);
  }
}
const rowsIn = (pieces: any[]) => pieces.flatMap(({ page }) => page.rows);

const start = (mcp: object, platform?: any) =>
  startApp({
    platform,
    controllers: [ShopsController],
    providers: [Shapes],
    mcp: { auth: { guards: [Login] }, maxResultChars: LIMIT, filter: ({ name }) => name !== 'keyed', ...mcp },
  });

beforeEach(() => void (state = { rows: rowsOf(300), runs: 0, closedShop: '' }));
afterAll(closeApps);

describe.each(PLATFORMS.flatMap((platform) => [true, false].map((hasStore) => ({ platform, hasStore }))))(
  'a long result on $platform, with a store: $hasStore',
  ({ platform, hasStore }) => {
    let app: TestApp;
    beforeAll(
      async () => void (app = await start({ store: hasStore ? memoryStore() : undefined }, platform)),
    );

    it('comes in pieces of its own shape that have each row once', async () => {
      const pieces = await readAll(app, 'read', north);
      const shown = pieces[0].page.rows.length;
      expect(pieces[0]._more).toEqual({ path: 'page.rows', shown, total: 300, cursor: expect.any(String) });
      expect(rowsIn(pieces)).toEqual(state.rows);
      expect(pieces.filter(({ shop, _note }) => shop !== 'north' || _note)).toEqual([]);
      expect(state.runs).toBe(hasStore ? 1 : pieces.length);
    });

    it('never runs a write again', async () => {
      expect(rowsIn(await readAll(app, 'write', north))).toEqual(state.rows);
      expect(state.runs).toBe(1);
    });

    it('takes fewer pieces with fewer fields', async () => {
      const [all, [first, ...rest]] = [
        await readAll(app, 'read', north),
        await readAll(app, 'read', north, { fields: ['id'] }),
      ];
      expect(rowsIn(rest)).toEqual(state.rows.slice(first.page.rows.length).map(({ id }) => ({ id })));
      expect(rest.length).toBeLessThan(all.length - 1);
    });

    it.each(['read', 'write'])("passes %s's guards again, and serves no other caller", async (name) => {
      const { cursor } = (await app.call(name, north, ann)).data._more;
      expect((await app.call('read_more', { cursor }, bob)).text).toMatch(/^NOT_FOUND/);
      state.closedShop = 'north';
      expect((await app.call('read_more', { cursor }, ann)).text).toMatch(/^PERMISSION_DENIED/);
      expect(state.runs).toBe(1);
    });

    it('gives the rows of the first call, or says that they have changed', async () => {
      const { data } = await app.call('read', north, ann);
      state.rows = state.rows.slice(1);
      const next = (await app.call('read_more', { cursor: data._more.cursor }, ann)).data;
      expect(next.page.rows[0].id === data.page.rows.length).toBe(hasStore);
      expect(/changed/.test(next._note)).toBe(!hasStore);
    });

    it('cuts text, and content blocks', async () => {
      for (const name of ['story', 'blocks'])
        expect((await readAll(app, name, {})).map(({ text }) => text).join('')).toBe(STORY);
      expect((await app.call('blocks', {}, ann)).result.content[1].type).toBe('image');
    });

    it('names the lists that are still to come', async () => {
      const pieces = await readAll(app, 'two_lists', {});
      expect(pieces[0]._more).toMatchObject({ path: 'cars', later: ['vans'] });
      expect(pieces.flatMap(({ cars }) => cars)).toEqual(rowsOf(200));
      expect(pieces.flatMap(({ vans }) => vans)).toEqual(rowsOf(100));
    });

    it('refuses a cursor that was altered', async () => {
      const { cursor } = (await app.call('read', north, ann)).data._more;
      for (const altered of [cursor.slice(0, -3), cursor.replace('read', 'write'), 'x', ''])
        expect((await app.call('read_more', { cursor: altered }, ann)).text).toMatch(
          /^(NOT_FOUND|INVALID_ARGUMENTS)/,
        );
      expect(state.runs).toBe(1);
    });
  },
);

describe('a long result', () => {
  it('is whole, with no read_more, where no limit is set', async () => {
    const app = await start({ maxResultChars: undefined });
    expect((await app.call('read', north, ann)).data.page.rows).toHaveLength(300);
    expect(await app.toolNames(ann)).not.toContain('read_more');
  });

  it.each(CLIENTS)('fits the advertised schema for the official %s client', async (_, connect) => {
    const client = await connect((await start({})).url, ann.headers);
    expect((await client.listTools()).tools.map(({ name }: any) => name)).toContain('read_more');
    const { cursor } = (await client.callTool({ name: 'by_city', arguments: {} })).structuredContent._more;
    const next = await client.callTool({ name: 'read_more', arguments: { cursor } });
    expect(next.structuredContent.lyon[0].id).toBeGreaterThan(0);
    await client.close();
  });

  it('is read to its end when a key replays it', async () => {
    const app = await start({ store: memoryStore(), filter: undefined });
    await app.call('keyed', { idempotencyKey: 'one' }, ann);
    const pieces = await readAll(app, 'keyed', { idempotencyKey: 'one' });
    expect([pieces.flatMap(({ rows }) => rows), state.runs]).toEqual([state.rows, 1]);
  });

  it('is read on through call_read_tool, with its fields', async () => {
    const app = await start({ toolSearch: true });
    const pieces = await readAll(app, 'call_read_tool', { name: 'read', arguments: north, fields: ['name'] });
    expect(pieces.length).toBeGreaterThan(1);
    expect(rowsIn(pieces)).toEqual(state.rows.map(({ name }) => ({ name })));
  });

  it("leaves room in the caller's share for idempotency keys, and stores no arguments in clear", async () => {
    const store = memoryStore();
    const set = jest.spyOn(store, 'set');
    const app = await start({ store, storeLimits: { callerBytes: 40_000 }, filter: undefined });
    for (let turn = 0; turn < 6; turn++) await app.call('read', { shop: 'north' }, ann);
    const written = set.mock.calls.map(([, value]) => value);
    expect(written.join('').length).toBeLessThan(40_000);
    expect(written.filter((value) => !value.startsWith('{"value"')).join()).not.toContain('north');
    expect((await app.call('keyed', { idempotencyKey: 'one' }, ann)).data.rows[0].id).toBe(0);
  });

  it.each<[string, (key: string) => Sending]>([
    ['a bearer token', bearer],
    ['a header of their own', (key) => ({ headers: { 'x-auth-token': key } })],
    [
      'a key beside a shared password',
      (key) => ({ headers: { authorization: 'Basic b', 'x-api-key': key } }),
    ],
    ['a key in the URL', (key) => ({ path: `/mcp?apiKey=${key}` })],
  ])('tells callers without an id apart by %s, whatever actAs gives', async (_credential, as) => {
    let made = 0;
    const auth = { guards: [Login], actAs: () => ({ authorization: `Bearer token-${++made}` }) };
    for (const mcp of [{}, { auth }]) {
      const app = await start({ callerIdOf: () => undefined, ...mcp });
      const { cursor } = (await app.call('write', north, as('ann'))).data._more;
      expect((await app.call('read_more', { cursor }, as('bob'))).text).toMatch(/^NOT_FOUND/);
      expect((await app.call('read_more', { cursor }, as('ann'))).data.shop).toBe('north');
    }
  });

  it("is read on past its tool's rate limit, as a read, and is audited as one run", async () => {
    @Injectable()
    @UseGuards(ThrottlerGuard)
    class Exports {
      @McpTool({ description: 'Writes.' })
      @Throttle({ default: { limit: 1 } })
      write() {
        return { page: { rows: state.rows } };
      }
    }
    const runs: unknown[] = [];
    const onCall = ({ outcome, replayed }: any) => {
      if (outcome === 'OK' && !replayed) runs.push(outcome);
    };
    const app = await startApp({
      imports: [ThrottlerModule.forRoot([{ limit: 100, ttl: 600_000 }])],
      providers: [Exports],
      mcp: { auth: { guards: [Login] }, maxResultChars: LIMIT, toolSearch: true, onCall },
    });
    const pieces = await readAll(app, 'write', {});
    expect(rowsIn(pieces)).toEqual(state.rows);
    const indirect = { name: 'read_more', arguments: { cursor: pieces[0]._more.cursor } };
    expect((await app.call('call_read_tool', indirect, ann)).data).toEqual(pieces[1]);
    expect((await app.call('write', {}, ann)).text).toMatch(/^TOO_MANY_REQUESTS/);
    expect(runs).toHaveLength(1);
  });

  it('loses nothing while the store is down', async () => {
    const down = () => Promise.reject(new Error('down'));
    const app = await start({ store: { get: down, set: down, add: down, swap: down, delete: down } });
    expect(rowsIn(await readAll(app, 'read', north))).toEqual(state.rows);
    expect(rowsIn(await readAll(app, 'write', north))).toEqual(state.rows);
  });

  it('is not read on through a URL that leaves the first tool out', async () => {
    const app = await start({});
    const { cursor } = (await app.call('read', north, ann)).data._more;
    const { raw } = await app.call('read_more', { cursor }, { ...ann, path: '/mcp?toolsets=shapes' });
    expect(raw).not.toContain('Car number');
  });
});

describeWithRedis('a long result in Redis', () => {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await RedisServer.start({ persistent: false })));
  afterAll(() => redis.close());

  it('is read on from another replica, until its ten minutes are over', async () => {
    const client = redis.client();
    const [one, other] = [
      await start({ store: redisStore(client) }),
      await start({ store: redisStore(redis.client()) }),
    ];
    const { data } = await one.call('write', north, ann);
    const { cursor } = data._more;
    expect(rowsIn([data, ...(await readAll(other, 'read_more', { cursor }))])).toEqual(state.rows);

    const keys = await client.keys('*pieces:v1:*');
    for (const key of keys) expect(Math.ceil((await client.ttl(key)) / 60)).toBe(10);
    await client.del(keys);
    expect((await other.call('read_more', { cursor }, ann)).text).toMatch(/^NOT_FOUND/);
    expect(state.runs).toBe(1);
  });
});
