import { Controller, Get, Injectable, type OnModuleInit, UseGuards } from '@nestjs/common';
import { APP_GUARD, ApplicationConfig } from '@nestjs/core';
import { Throttle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { IsInt } from 'class-validator';
import fc from 'fast-check';
import { McpService, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { z } from 'zod';
import { type AppSpec, bearer, closeApps, PLATFORMS, startApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';
import { LoginGuard, poolOfOne, resetUsers } from './support.js';

beforeEach(resetUsers);
afterEach(closeApps);

const [ann, bob] = [bearer('ann'), bearer('bob')];
const AMOUNT = { type: 'object', properties: { amount: { type: 'integer' } }, required: ['amount'] };
const READ_ONLY = { readOnlyHint: true };
const tool = (name: string, more: object = {}): any => ({ name, description: `Runs ${name}.`, ...more });
const own = (name: string, more: object = {}): any => tool(name, { handler: () => name, ...more });

class AmountDto {
  @IsInt() amount!: number;
}

class AnnOnly {
  canActivate = (context: any) => context.switchToHttp().getRequest().user.id === 'ann';
}

@Injectable()
class Cars {
  @McpTool({ description: 'Counts cars.' })
  countCars() {
    return 3;
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  async function start(mcp: object = {}, spec: AppSpec = {}) {
    const app = await startApp({
      platform,
      providers: [Cars, { provide: APP_GUARD, useClass: LoginGuard }],
      mcp,
      ...spec,
    });
    return { ...app, mcp: app.app.get(McpService) };
  }

  test('a pattern from data that backtracks without end is stopped, and the tool goes on working', async () => {
    const schema = { type: 'object', properties: { code: { type: 'string', pattern: '^(a+)+$' } } };
    const endless = { code: `${'a'.repeat(60)}!` };
    const toolsOf = () => [own('takes', { input: schema })];
    const { call } = await start({ toolsOf });
    expect((await call('takes', endless, ann)).text).toMatch(/^INVALID_ARGUMENTS.*patterns within/);
    expect((await call('takes', { code: 'b' }, ann)).text).toMatch(/^INVALID_ARGUMENTS: code/);
    expect((await call('takes', { code: 'aa' }, ann)).text).toBe('takes');
  });

  describe('addTool', () => {
    test('serves a tool until it is removed, validating, projecting and auditing as for a method', async () => {
      const events: any[] = [];
      const { mcp, call, toolNames } = await start({ onCall: (event: unknown) => events.push(event) });
      expect(await toolNames(ann)).toEqual(['count_cars']);
      const remove = await mcp.addTool(
        tool('double', { input: AMOUNT, output: AMOUNT }),
        ({ amount }, context) => ({
          amount: amount * 2,
          internal: context.user.id,
        }),
      );
      expect(await toolNames(ann)).toEqual(['count_cars', 'double']);
      expect((await call('double', { amount: '21' }, ann)).data).toEqual({ amount: 42 });
      expect((await call('double', {}, ann)).text).toMatch(/^INVALID_ARGUMENTS: amount/);
      expect((await call('double', { amount: 1 })).status).toBe(401);
      expect(events[0]).toMatchObject({ tool: 'double', callerId: 'ann', outcome: 'OK' });

      await remove();
      await mcp.addTool(tool('double'), () => 'second');
      await remove();
      expect((await call('double', {}, ann)).text).toBe('second');
    });

    test('enforces permissions and guards', async () => {
      const { mcp, call, toolNames } = await start();
      await mcp.addTool(tool('permitted', { permissions: ['admin'] }), () => 'ran');
      await mcp.addTool(tool('guarded', { guards: [AnnOnly] }), () => 'ran');
      expect(await toolNames(bob)).not.toContain('permitted');
      expect((await call('permitted', {}, bob)).error.message).toMatch(/scope: admin/);
      expect((await call('guarded', {}, bob)).text).toMatch(/^PERMISSION_DENIED/);
      expect([(await call('permitted', {}, ann)).text, (await call('guarded', {}, ann)).text]).toEqual([
        'ran',
        'ran',
      ]);
    });
  });

  describe('toolsOf', () => {
    const toolsOf = ({ id }: any) => [
      own(`${id}_invoices`, { annotations: READ_ONLY, toolset: 'billing' }),
      own('shared', { input: AMOUNT, handler: ({ amount }: any) => `${id} ${amount}` }),
      own('for_admins', { permissions: ['admin'] }),
    ];

    test("lists and runs only the caller's own tools, with the caller's own handler", async () => {
      const { call, toolNames, rpc } = await start({ toolsOf });
      expect(await toolNames(ann)).toEqual(['count_cars', 'ann_invoices', 'shared', 'for_admins']);
      expect(await toolNames(bob)).toEqual(['count_cars', 'bob_invoices', 'shared']);
      expect((await rpc('tools/list', {}, { ...ann, modern: true })).result.cacheScope).toBe('private');
      const answers = await Promise.all(
        [ann, bob, ann].map((who, amount) => call('shared', { amount }, who)),
      );
      expect(answers.map(({ text }) => text)).toEqual(['ann 0', 'bob 1', 'ann 2']);
      expect((await call('ann_invoices', {}, bob)).error.message).toBe('Unknown tool: "ann_invoices".');
      expect((await call('for_admins', {}, bob)).error.message).toMatch(/scope: admin/);
      expect((await call('shared', { amount: 1 })).status).toBe(401);
    });

    test.each([
      ['auth.guards', { guards: [LoginGuard] }],
      [
        'replaces',
        { authenticate: () => ({ user: { id: 'ann' } }), replaces: [LoginGuard], loginOnly: [LoginGuard] },
      ],
      ['actAs', { guards: [LoginGuard], actAs: ({ id }: any) => ({ authorization: `Bearer app-${id}` }) }],
    ])('runs with %s behind a pool of one, and is audited once', async (_name, auth) => {
      const events: any[] = [];
      const pool = poolOfOne();
      const { call } = await start(
        { toolsOf, auth, onCall: (event: unknown) => events.push(event) },
        { setup: (app) => app.use(pool.middleware) },
      );
      const answers = await Promise.all([1, 2].map((amount) => call('shared', { amount }, ann)));
      expect(answers.map(({ text }) => text)).toEqual(['ann 1', 'ann 2']);
      expect(events).toMatchObject([1, 2].map(() => ({ tool: 'shared', callerId: 'ann', outcome: 'OK' })));
    });

    test('works through search, the two call tools and the choices of the URL', async () => {
      const { call, toolNames, mcp } = await start({ toolsOf, toolSearch: true });
      const found = async (query: string, who: object) =>
        (await call('search_tools', { query }, who)).data.tools.map(({ name }: any) => name);
      expect([await found('invoices', ann), await found('invoices', bob)]).toEqual([
        ['ann_invoices'],
        ['bob_invoices'],
      ]);
      await mcp.addTool(tool('wash_boat'), () => 'clean');
      expect(await found('boat', bob)).toEqual(['wash_boat']);

      const shared = { name: 'shared', arguments: { amount: 1 } };
      expect((await call('call_read_tool', { name: 'ann_invoices' }, ann)).text).toBe('ann_invoices');
      expect((await call('call_read_tool', { name: 'ann_invoices' }, bob)).text).toMatch(/^UNKNOWN_TOOL/);
      expect((await call('call_read_tool', shared, ann)).text).toMatch(/not read-only/);
      expect((await call('call_write_tool', shared, ann)).text).toBe('ann 1');

      for (const choice of ['toolsets=billing', 'readonly=true']) {
        const sending = { ...ann, path: `/mcp?search=false&${choice}` };
        expect(await toolNames(sending)).toEqual(['ann_invoices']);
        expect((await call('shared', { amount: 1 }, sending)).error.message).toMatch(/left out/);
      }
    });
  });
});

const start = (mcp: object, spec: AppSpec = {}) =>
  startApp({ mcp: { auth: { guards: [LoginGuard] }, ...mcp }, ...spec });

test.each(CLIENTS)(
  'the %s client lists and calls tools from data, of every kind of schema',
  async (_name, connect) => {
    const inputs = [AMOUNT, AmountDto, z.object({ amount: z.int() })];
    const handler = ({ amount }: any) => amount + 1;
    const { url } = await start({
      toolsOf: () => inputs.map((input, at) => own(`add_${at}`, { input, handler })),
    });
    const client = await connect(url, ann.headers);
    const { tools } = await client.listTools();
    expect(tools.map(({ inputSchema }: any) => inputSchema.required)).toEqual([
      ['amount'],
      ['amount'],
      ['amount'],
    ]);
    for (const { name } of tools) {
      expect((await client.callTool({ name, arguments: { amount: 1 } })).content[0].text).toBe('2');
      expect((await client.callTool({ name, arguments: { amount: 'x' } })).isError).toBe(true);
    }
    await client.close();
  },
);

test.each([
  ['run again', {}],
  ['kept in the store', { store: memoryStore() }],
])("read_more continues a caller's tool for that caller alone, %s", async (_name, options) => {
  const handler = () => Array.from({ length: 200 }, (_, id) => ({ id }));
  const toolsOf = () => [own('rows', { annotations: READ_ONLY, handler })];
  const { call } = await start({ toolsOf, maxResultChars: 1500, ...options });
  const { items, _more } = (await call('rows', {}, ann)).data;
  expect((await call('read_more', { cursor: _more.cursor }, ann)).data.items[0]).toEqual({
    id: items.length,
  });
  expect((await call('read_more', { cursor: _more.cursor }, bob)).text).toMatch(/^NOT_FOUND/);
});

class Entity {
  name = 'entity';
  description = 'From a class.';
  handler = () => 'ran';
  get permissions() {
    return ['admin'];
  }
}

const BAD: [object | null, RegExp][] = [
  [null, /plain object/],
  [new Entity(), /plain object/],
  [tool('a b'), /is no tool name/],
  [tool('read_more'), /library's own/],
  [tool('count_cars'), /has this name/],
  [tool('mute', { description: null }), /no description/],
  [tool('typo', { permission: ['admin'] }), /`permission` is no option/],
  [tool('text', { permissions: 'admin' }), /`permissions` must be a list/],
  [tool('unset', { permissions: null }), /`permissions` must be a list/],
  [tool('cycle', { guards: [undefined] }), /`guards` must be a list/],
  [tool('inert', { guards: [{}] }), /Invalid guard/],
  [tool('schema', { input: { type: 'object', properties: { a: { minimum: 'one' } } } }), /minimum/],
  [tool('keyed', { idempotencyKey: true }), /need a store/],
  [tool('slow', { task: true }), /`task` is only/],
];

test('addTool rejects a bad definition by its name and cause, and the others stay', async () => {
  const { app, toolNames } = await start({}, { providers: [Cars] });
  const mcp = app.get(McpService);
  for (const [definition, cause] of BAD)
    await expect(mcp.addTool(definition as any, () => 1)).rejects.toThrow(cause);
  await expect(mcp.addTool(tool('idle'), undefined as any)).rejects.toThrow(/^addTool\("idle"\): the second/);
  await expect(mcp.addTool(tool('lost', { server: 'other' }), () => 1)).rejects.toThrow(/one of "default"/);
  const twins = await Promise.allSettled(
    [1, 2].map(() => mcp.addTool(tool('twin', { output: null }), () => 1)),
  );
  expect(twins.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
  expect(await toolNames(ann)).toEqual(['count_cars', 'twin']);
});

test('a bad definition of toolsOf is logged once, and the others are served', async () => {
  const bad = BAD.map(([given]) =>
    given?.constructor === Object ? { ...given, handler: () => 'bad' } : given,
  );
  const { toolNames, logs, call } = await start(
    { toolsOf: () => [...bad, own('good')] },
    { providers: [Cars] },
  );
  for (const who of [ann, bob]) expect(await toolNames(who)).toEqual(['count_cars', 'good']);
  expect(logs.error).toEqual(BAD.map(([, cause]) => expect.stringMatching(cause)));
  expect((await call('count_cars', {}, ann)).text).toBe('3');
});

test('a toolsOf that throws fails the list without its message, and declared tools still run', async () => {
  const toolsOf = () => Promise.reject(new Error('db at 10.0.0.1'));
  const { rpc, call } = await start({ toolsOf }, { providers: [Cars] });
  expect((await rpc('tools/list', {}, ann)).error.message).toMatch(/^Internal error. Reference: \S+$/);
  expect((await call('count_cars', {}, ann)).text).toBe('3');
});

test('a definition is compiled once, and again whenever the app changes it in place', async () => {
  const definition = own('limited', {
    input: { type: 'object', properties: { amount: { type: 'integer' } } },
  });
  let compiled = 0;
  const { call } = await start({ toolsOf: () => [definition], filter: () => ++compiled });
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(fc.nat(3), fc.nat(3), fc.boolean(), async (maximum, amount, isAdmins) => {
      definition.input.properties.amount.maximum = maximum;
      definition.permissions = isAdmins ? ['admin'] : [];
      seen.add(`${maximum} ${isAdmins}`);
      expect((await call('limited', { amount }, bob)).text === 'limited').toBe(
        amount <= maximum && !isAdmins,
      );
    }),
    { seed: 18, numRuns: 40 },
  );
  expect(compiled).toBe(seen.size);
});

test('callers whose lists are equally long each receive their own', async () => {
  const { toolNames } = await start({ toolsOf: ({ id }: any) => [own(`${id}_invoices`)] });
  const lists = [];
  for (const who of [ann, bob, bob, ann]) lists.push((await toolNames(who)).at(-1));
  expect(lists).toEqual(['ann_invoices', 'bob_invoices', 'bob_invoices', 'ann_invoices']);
});

test('a keyed tool from data runs once', async () => {
  let runs = 0;
  const toolsOf = () => [own('pay', { idempotencyKey: true, handler: () => ++runs })];
  const { call } = await start({ toolsOf, store: memoryStore() });
  for (const who of [ann, ann, bob]) await call('pay', { idempotencyKey: 'k' }, who);
  expect(runs).toBe(2);
});

test('a throttler counts each added tool by itself', async () => {
  const { app, call } = await start(
    { endpointDecorators: [Throttle({ default: { limit: 100 } })] },
    {
      imports: [ThrottlerModule.forRoot([{ limit: 1, ttl: 60_000 }])],
      providers: [{ provide: APP_GUARD, useClass: ThrottlerGuard }],
    },
  );
  for (const name of ['one', 'two']) await app.get(McpService).addTool(tool(name), () => 'ran');
  const texts = [];
  for (const name of ['one', 'two', 'one']) texts.push((await call(name, {}, ann)).text);
  expect(texts).toEqual(['ran', 'ran', expect.stringMatching(/^TOO_MANY/)]);
});

test('a tool goes to the server that it names, or else to those without include', async () => {
  const servers = { a: {}, b: {}, c: { include: [] } };
  const toolsOf = () => [own('mine', { server: 'c' })];
  const { app, toolNames } = await start({ servers, toolsOf });
  await app.get(McpService).addTool(tool('common'), () => 1);
  await app.get(McpService).addTool(tool('only_b', { server: 'b' }), () => 1);
  const lists = await Promise.all(
    Object.keys(servers).map((key) => toolNames({ ...ann, path: `/mcp/${key}` })),
  );
  expect(lists).toEqual([['common'], ['common', 'only_b'], ['mine']]);
});

describe('with auth omitted, in an app that guards its routes', () => {
  @Controller()
  class Guarded {
    @Get() @UseGuards(LoginGuard) get() {}
  }

  const adding = (after?: (config: ApplicationConfig) => void) => {
    @Injectable()
    class Adder implements OnModuleInit {
      constructor(
        private readonly mcp: McpService,
        private readonly config: ApplicationConfig,
      ) {}
      async onModuleInit() {
        await this.mcp.addTool(tool('early'), () => 'ran');
        after?.(this.config);
      }
    }
    return { controllers: [Guarded], providers: [Adder] };
  };

  test('a tool that a stranger could call is refused, during the boot and after it', async () => {
    await expect(startApp(adding())).rejects.toThrow(/addTool\("early"\): anyone could call/);
    const { app, call, toolNames } = await startApp({
      controllers: [Guarded],
      mcp: { toolsOf: () => [own('mine')] },
    });
    await expect(app.get(McpService).addTool(tool('open'), () => 1)).rejects.toThrow(/anyone could call/);
    expect(await toolNames()).toEqual([]);
    expect((await call('mine')).error.message).toMatch(/Unknown tool/);
    await app.get(McpService).addTool(tool('closed', { guards: [LoginGuard] }), () => 'ran');
    expect([(await call('closed')).status, (await call('closed', {}, ann)).text]).toEqual([401, 'ran']);
  });

  test('a tool that is added while the boot asks the guards is checked too', async () => {
    @Injectable()
    class AddsWhenAsked {
      private added?: Promise<unknown>;
      constructor(private readonly mcp: McpService) {}
      canActivate = async () => Boolean(await (this.added ??= this.mcp.addTool(tool('late'), () => 'ran')));
    }
    @Controller('open')
    class Open {
      @Get() @McpTool({ description: 'Open.' }) get() {}
    }
    const providers = [{ provide: APP_GUARD, useClass: AddsWhenAsked }];
    await expect(startApp({ controllers: [Guarded, Open], providers })).rejects.toThrow(
      /addTool\("late"\): anyone/,
    );
  });

  test('a tool added during the boot meets a global guard that came later', async () => {
    const { call } = await startApp(adding((config) => config.addGlobalGuard(new LoginGuard())));
    expect([(await call('early')).status, (await call('early', {}, ann)).text]).toEqual([401, 'ran']);
  });
});
