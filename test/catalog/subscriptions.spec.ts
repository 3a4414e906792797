import { AsyncLocalStorage } from 'node:async_hooks';
import { connect } from 'node:http2';
import { Controller, Get, HttpException, Injectable, Module, NotFoundException, Param } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { JwtService } from '@nestjs/jwt';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import {
  McpArg,
  type McpContext,
  McpCtx,
  McpModule,
  McpPermissions,
  McpResource,
  McpService,
} from 'nestjs-mcp-tools';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { type AppSpec, bearer, closeApps, PLATFORMS, sleep, startApp, until } from '../support/app.js';
import { client2026 } from '../support/clients.js';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';
import { listen, listenRequest, LoginGuard, poolOfOne, resetUsers, users } from './support.js';

const TOOLS = { toolsListChanged: true };
const SUBSCRIPTION = { 'io.modelcontextprotocol/subscriptionId': 7 };
const tenants = new AsyncLocalStorage<string>();
let owners: Record<string, string>;
let tenantsSeen: unknown[];

beforeEach(() => {
  resetUsers();
  owners = { 1: 'ann', 2: 'bob' };
  tenantsSeen = [];
});
afterEach(closeApps);

@Injectable()
class Notes {
  @McpResource({ uri: 'notes://{id}', description: 'A note.' })
  note(@McpArg('id') id: string, @McpCtx() context: McpContext) {
    tenantsSeen.push(tenants.getStore());
    if (owners[id] !== context.user.id) throw new NotFoundException();
    return 'text';
  }
}

@Controller('reports')
class Reports {
  @Get(':id')
  @McpResource({ uri: 'reports://{id}', description: 'A report.' })
  @McpPermissions('admin')
  report(@Param('id') id: string) {
    return id;
  }
}

async function start(mcp: object = {}, spec: AppSpec = {}) {
  const providers = [Notes, { provide: APP_GUARD, useClass: LoginGuard }];
  const app = await startApp({ controllers: [Reports], providers, mcp, ...spec });
  return { ...app, mcp: app.app.get(McpService) };
}

describe.each(PLATFORMS)('on %s', (platform) => {
  test('a listener hears of the lists that it asked for, and is answered at shutdown', async () => {
    const { url, mcp, app } = await start({}, { platform });
    const tools = await listen(url, { ...TOOLS, promptsListChanged: false, unheardOf: true }, 'ann');
    const others = await listen(url, { promptsListChanged: true, resourcesListChanged: true }, 'ann');
    expect(tools.messages[0]).toEqual({
      jsonrpc: '2.0',
      method: 'notifications/subscriptions/acknowledged',
      params: { _meta: SUBSCRIPTION, notifications: TOOLS },
    });
    const remove = await mcp.addTool({ name: 'new', description: 'New.' }, () => 1);
    await until(() => tools.heard.length === 1);
    await remove();
    await Promise.all([mcp.notifyPromptsChanged(), mcp.notifyResourcesChanged()]);
    await until(() => tools.heard.length === 2 && others.heard.length === 2);
    expect(tools.messages[1].params).toEqual({ _meta: SUBSCRIPTION });

    await app.close();
    await until(() => tools.ended && others.ended);
    expect([tools.heard, others.heard]).toEqual([
      ['tools', 'tools'],
      ['prompts', 'resources'],
    ]);
    expect(tools.messages.at(-1)).toMatchObject({
      id: 7,
      result: { resultType: 'complete', _meta: SUBSCRIPTION },
    });
  });

  test.each([
    ['a global guard', undefined],
    ['actAs', { guards: [LoginGuard], actAs: ({ id }: any) => ({ authorization: `Bearer app-${id}` }) }],
  ])('under %s it hears only of what it may read now, and holds no connection', async (_name, auth) => {
    const pool = poolOfOne();
    const { url, mcp, toolNames } = await start(
      { auth },
      { platform, setup: (app) => app.use(pool.middleware) },
    );
    const resourceSubscriptions = ['notes://1', 'notes://2', 'reports://1', 'nothing://1'];
    const ann = await listen(url, { ...TOOLS, resourceSubscriptions }, 'ann');
    const bob = await listen(url, { resourceSubscriptions }, 'bob');
    expect(ann.granted.resourceSubscriptions).toEqual(['notes://1', 'reports://1']);
    expect(bob.granted).toEqual({ resourceSubscriptions: ['notes://2'] });
    await until(() => pool.inUse === 0);
    expect(await toolNames(bearer('ann'))).toEqual([]);

    const updateAll = () => Promise.all(resourceSubscriptions.map((uri) => mcp.notifyResourceUpdated(uri)));
    await tenants.run("the writer's", updateAll);
    await until(() => ann.heard.length === 2 && bob.heard.length === 1);
    expect(new Set(tenantsSeen)).toEqual(new Set([undefined]));

    owners[1] = 'bob';
    users.ann.permissions = [];
    await updateAll();
    await mcp.notifyToolsChanged();
    await until(() => ann.heard.length > 2 && bob.heard.length === 2);
    expect([ann.heard, bob.heard]).toEqual([
      ['notes://1', 'reports://1', 'tools'],
      ['notes://2', 'notes://2'],
    ]);
  });

  test('a stranger is refused, and a revoked caller hears nothing more', async () => {
    const { url, mcp } = await start({}, { platform });
    expect((await listen(url, TOOLS)).status).toBe(401);
    const ann = await listen(url, TOOLS, 'ann');
    delete users.ann;
    await mcp.notifyToolsChanged();
    await until(() => ann.ended);
    expect(ann.messages.slice(1)).toMatchObject([{ id: 7, error: { code: 401 } }]);
  });

  test('streams are limited for each caller and in all, and one that closes frees its place', async () => {
    const { url } = await start({ subscriptions: { max: 3, maxPerCaller: 2 } }, { platform });
    const anns = await Promise.all([1, 2, 3].map(() => listen(url, TOOLS, 'ann')));
    expect(anns.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 200, 429]);
    expect([(await listen(url, TOOLS, 'bob')).status, (await listen(url, TOOLS, 'bob')).status]).toEqual([
      200, 503,
    ]);
    anns.find(({ status }) => status === 200)!.close();
    while ((await listen(url, TOOLS, 'ann')).status !== 200);
  });
});

test('an idle stream ends once middleware refuses its caller, and not while the app only fails', async () => {
  let [status, checks] = [200, 0];
  const middleware = (_request: any, response: any, next: any) =>
    status === 200 ? next() : (checks++, response.status(status).end());
  const { url } = await start({ subscriptions: { recheckMs: 10 } }, { setup: (app) => app.use(middleware) });
  const ann = await listen(url, TOOLS, 'ann');
  status = 503;
  await until(() => checks >= 3);
  expect(ann.ended).toBe(false);
  status = 403;
  await until(() => ann.ended);
});

test("a stream outlasts the server's timeouts for idle connections", async () => {
  const { url, mcp, app } = await start();
  app.getHttpServer().keepAliveTimeout = 1;
  const ann = await listen(url, TOOLS, 'ann', { connection: 'keep-alive' });
  // Node adds a second to the timeout.
  await sleep(1200);
  await mcp.notifyToolsChanged();
  await until(() => ann.heard.length > 0 || ann.ended);
  expect(ann.heard).toEqual(['tools']);
});

test('a stream works over HTTP/2', async () => {
  @Module({ imports: [McpModule.forRoot({ auth: { guards: [LoginGuard] } })] })
  class AppModule {}
  const app = await NestFactory.create(AppModule, new FastifyAdapter({ http2: true }), { logger: false });
  await app.listen(0, '127.0.0.1');
  const session = connect(await app.getUrl());
  const { headers, body } = listenRequest(TOOLS, 'ann');
  let text = '';
  session
    .request({ ...headers, ':method': 'POST', ':path': '/mcp' })
    .on('data', (chunk) => (text += chunk))
    .end(body);
  await until(() => text);
  await app.get(McpService).notifyToolsChanged();
  await until(() => text.split('data: ').length > 2);
  session.destroy();
  await app.close();
  expect(text).toMatch(/acknowledged.*tools\/list_changed/s);
});

test('a change that cannot be checked now is sent when it can', async () => {
  let refusals = 0;
  const auth = () => {
    if (refusals-- > 0) throw new HttpException('Slow down.', 429);
    return { user: users.ann };
  };
  const { url, mcp } = await start({ auth, subscriptions: { recheckMs: 200 } });
  const ann = await listen(url, TOOLS, 'ann');
  refusals = 2;
  await mcp.notifyToolsChanged();
  await until(() => ann.heard.length === 1);
  expect(refusals).toBeLessThan(0);
});

test('a stream ends when its JWT expires, long before the next regular check', async () => {
  const jwt = new JwtService({ secret: 'secret' });
  const auth = ({ headers }: any) =>
    jwt.verifyAsync(headers.authorization.slice(7)).then(
      (user) => ({ user }),
      () => false,
    );
  const { url } = await startApp({ mcp: { auth: auth as any } });
  const stream = await listen(url, TOOLS, jwt.sign({ sub: 'ann' }, { expiresIn: 2 }));
  await until(() => stream.ended);
  expect([stream.status, stream.messages[1].error.code]).toEqual([200, 401]);
});

test('a bad request is refused with its cause', async () => {
  const { url, rpc } = await start();
  const many = Array.from({ length: 101 }, (_, id) => `notes://${id}`);
  for (const [filter, cause] of [
    [undefined, /must be an object/],
    [{ toolsListChanged: 'false' }, /toolsListChanged must be true or false/],
    [{ resourceSubscriptions: 'notes://1' }, /must list/],
    [{ resourceSubscriptions: many }, /at most 100/],
    [{ resourceSubscriptions: [`notes://${'1'.repeat(16_000)}`] }, /16000 characters/],
  ] as const)
    expect((await listen(url, filter, 'ann')).messages[0].error.message).toMatch(cause);
  expect((await listen(url, TOOLS, 'ann', { accept: 'application/json' })).status).toBe(406);
  expect((await rpc('subscriptions/listen', { notifications: TOOLS }, bearer('ann'))).error.code).toBe(
    -32601,
  );
});

test('only a 2026 client is offered it, and none with subscriptions: false', async () => {
  const [on, off] = [await start(), await start({ subscriptions: false })];
  const offer = async ({ rpc }: any, method: string) =>
    (await rpc(method, {}, { ...bearer('ann'), modern: method !== 'initialize' })).result.capabilities.tools;
  expect(await offer(on, 'server/discover')).toEqual({ listChanged: true });
  expect([await offer(on, 'initialize'), await offer(off, 'server/discover')]).toEqual([{}, {}]);
  expect((await listen(off.url, TOOLS, 'ann')).status).toBe(404);
});

test('the official client keeps its list of tools up to date', async () => {
  const { url, mcp } = await start();
  let names: string[] = [];
  const onChanged = (_error: unknown, tools: any[]) => (names = tools.map(({ name }) => name));
  const client = await client2026(url, bearer('ann').headers, {
    listChanged: { tools: { onChanged, debounceMs: 0 } },
  });
  await mcp.addTool({ name: 'new', description: 'New.' }, () => 1);
  await until(() => names.length > 0);
  expect(names).toEqual(['new']);
  await client.close();
});

describeWithRedis('across replicas', () => {
  let redis: RedisServer;
  beforeEach(async () => void (redis = await RedisServer.start({ persistent: false })));
  afterEach(async () => (await closeApps(), redis.close()));
  const replica = (options = {}, prefix?: string) =>
    start({
      store: redisStore(redis.client({ retryStrategy: () => 20, ...options }), { prefix, timeoutMs: 500 }),
    });

  test('a change reaches the listeners of each replica once, and none of another app', async () => {
    const replicas = [await replica(), await replica({ lazyConnect: true })];
    const strangers = [await replica({}, 'other:'), await replica({ db: 1 })];
    const filter = { ...TOOLS, promptsListChanged: true, resourceSubscriptions: ['notes://1'] };
    const streams = await Promise.all(
      [...replicas, ...strangers].map(({ url }) => listen(url, filter, 'ann')),
    );
    await replicas[0].mcp.notifyResourceUpdated('notes://1');
    await replicas[0].mcp.addTool({ name: 'new', description: 'New.' }, () => 1);
    await until(() => streams[0].heard.length > 1 && streams[1].heard.length > 1);
    for (const { mcp } of [replicas[1], ...strangers]) await mcp.notifyPromptsChanged();
    await until(() => streams.every(({ heard }) => heard.includes('prompts')));
    const all = ['notes://1', 'tools', 'prompts'];
    expect(streams.map(({ heard }) => heard)).toEqual([all, all, ['prompts'], ['prompts']]);

    await closeApps();
    const admin = redis.client();
    while ((await admin.pubsub('CHANNELS')).length > 0);
  });

  test('while Redis is down a replica tells its own listeners, and the others hear when it is back', async () => {
    const [one, other] = [await replica(), await replica()];
    const [near, far] = [await listen(one.url, TOOLS, 'ann'), await listen(other.url, TOOLS, 'ann')];
    await redis.stop();
    await one.mcp.notifyToolsChanged();
    await until(() => near.heard.length === 1);
    // Nest has one logger for the process: that of the last app.
    expect([far.heard, other.logs.error]).toEqual([
      [],
      [expect.stringMatching(/^Telling the other replicas/)],
    ]);
    await redis.start();
    await until(() => far.heard.length === 1);
  });
});
