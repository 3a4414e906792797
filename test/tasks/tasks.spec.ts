import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { actAs, appToken } from '../protection/support/logins.js';
import { startApp, until } from '../support/app.js';
import { client2025, client2026 } from '../support/clients.js';
import { describeWithRedis } from '../support/redis-server.js';
import { exportsApp, TOOLS } from './exports-app.js';
import { taskClient, textOf, useRedis } from './support.js';

const PLACES = [
  { place: 'in process', platform: 'express' },
  { place: 'in process', platform: 'fastify' },
  { place: 'on BullMQ', platform: 'express' },
  { place: 'on BullMQ', platform: 'fastify' },
] as const;

describeWithRedis('a task', () => {
  const redis = useRedis();

  it('keeps its transaction open where middleware rewrote the URL to the endpoint', async () => {
    const { seen, Login, inTransaction, providers } = exportsApp();
    const rewrite = (request: any, _response: any, next: () => void) => ((request.url = '/mcp'), next());
    const mcp = { ...redis.shared().options, auth: { guards: [Login] } };
    const app = await startApp({
      providers,
      mcp,
      path: '/old',
      setup: (app) => app.use(rewrite, inTransaction(false)),
    });
    const admin = taskClient(app, appToken('admin'));
    seen.hold();
    const id = await admin.start('by_service');
    seen.open();
    expect([(await admin.waitFor(id)).status, seen.committed]).toEqual(['completed', ['export of admin']]);
  });

  describe.each(PLACES)('$place, on $platform', ({ place, platform }) => {
    /** Two replicas: `admin` calls the first, and `elsewhere` is the same person at the second. */
    async function start(mcp = {}, hasPoolOfOne = false) {
      const { seen, userOf, Login, inTransaction, ...parts } = exportsApp();
      const { options, runner } = redis.shared();
      const events: any[] = [];
      const replica = (concurrency: number) =>
        startApp({
          ...parts,
          platform,
          configure: (consumer) => consumer.apply(inTransaction(hasPoolOfOne)).forRoutes('*'),
          mcp: {
            ...options,
            auth: { guards: [Login], actAs },
            taskRunner: place === 'on BullMQ' ? runner(userOf, concurrency) : undefined,
            onCall: (event) => events.push(event),
            ...mcp,
          },
        });
      const [app, other] = [await replica(5), await replica(0)];
      const [admin, elsewhere] = [app, other].map((at) => taskClient(at, appToken('admin')));
      return { seen, events, app, other, admin: admin!, elsewhere: elsewhere! };
    }

    it('runs once in a transaction of its own, and shows its progress and result at any replica', async () => {
      const { seen, app, admin, elsewhere, events } = await start();
      for (const [tool, args] of TOOLS) {
        seen.hold();
        seen.committed.length = seen.runs.length = events.length = 0;
        const id = await admin.start(tool, { ...args, password: 'correct horse' });
        app.app.getHttpServer().closeAllConnections();
        const working = await elsewhere.waitFor(id, (task) => task.statusMessage?.startsWith('Started'));
        expect(working).toMatchObject({ status: 'working', statusMessage: 'Started with [redacted]' });
        seen.open();
        expect((await elsewhere.waitFor(id)).result.structuredContent).toEqual({
          by: 'admin',
          apiKey: '[redacted]',
          items: [{ id: 0, label: 'row 0' }],
        });
        expect([seen.runs.length, seen.committed]).toEqual([1, ['export of admin']]);
        expect(events.map(({ outcome }): string => outcome).sort()).toEqual(
          place === 'in process' ? ['OK'] : ['OK', 'QUEUED'],
        );
        expect(await redis.dump()).not.toMatch(new RegExp(`correct horse|sk-of-the|eyJhbGci|${id}`));
      }
    });

    it('rolls back when it is refused, crashes, times out or is cancelled', async () => {
      const { seen, admin, elsewhere } = await start();
      for (const [tool, args] of TOOLS) {
        const refused = await admin.run(tool, { ...args, ending: 'conflict' });
        expect([refused.status, refused.result.isError, textOf(refused)]).toEqual([
          'completed',
          true,
          'CONFLICT: Already exported.',
        ]);
        const crashed = await admin.run(tool, { ...args, ending: 'crash' });
        expect(crashed).toMatchObject({ status: 'failed', error: { code: -32603 } });
        expect(JSON.stringify(crashed)).not.toContain('fire');
      }
      seen.hold();
      const id = await admin.start('by_route', { year: 1 });
      await until(() => seen.runs.length === 5);
      await elsewhere.rpc('cancel', id);
      expect(textOf(await admin.run('brief'))).toMatch(/^TIMEOUT: /);
      expect((await admin.waitFor(id)).status).toBe('cancelled');
      expect([seen.runs[4]!.signal.aborted, seen.committed]).toEqual([true, []]);
    });

    it('is made only for a valid call of a caller who may make it, and shown to nobody else', async () => {
      const { seen, app, admin } = await start();
      const member = taskClient(app, appToken('member'));
      const outsider = taskClient(app, appToken('outsider'));
      const unknown = (await admin.rpc('get', 'no-such-task')).error;
      expect(unknown.code).toBe(-32602);
      for (const [tool, args] of TOOLS) {
        expect((await member.call(tool, args)).text).toMatch(/^PERMISSION_DENIED/);
        expect((await admin.call(tool, { ...args, rows: 0 })).text).toMatch(/^INVALID_ARGUMENTS: rows/);
        seen.hold();
        const id = await admin.start(tool, args);
        for (const method of ['get', 'cancel', 'update']) {
          for (const stranger of [member, outsider])
            expect((await stranger.rpc(method, id, { inputResponses: {} })).error).toEqual(unknown);
          expect((await taskClient(app).rpc(method, id)).status).toBe(401);
        }
        const otherTenant = taskClient(app, { ...appToken('admin'), 'x-tenant-id': 'west' });
        expect((await otherTenant.rpc('get', id)).error).toEqual(unknown);
        seen.open();
        expect((await admin.waitFor(id)).status).toBe('completed');
        for (const loss of [{ role: 'member' }, { permissions: ['read'] }]) {
          seen.users.admin = loss;
          expect((await admin.rpc('get', id)).error).toEqual(unknown);
        }
        seen.users.admin = {};
      }
      expect(seen.runs).toHaveLength(2);
    });

    it('is the answer to each retry of its idempotency key', async () => {
      const { seen, other, admin, elsewhere } = await start();
      seen.hold();
      const args = { idempotencyKey: 'k' };
      const ids = await Promise.all([admin, elsewhere, admin].map((client) => client.start('keyed', args)));
      expect(new Set(ids).size).toBe(1);
      expect((await admin.call('keyed', { ...args, rows: 2 })).text).toMatch(/^IDEMPOTENCY_CONFLICT/);
      const waiting = other.call('keyed', args, { headers: appToken('admin') });
      seen.open();
      expect((await waiting).data).toEqual((await admin.waitFor(ids[0]!)).result.structuredContent);
      expect((await admin.call('keyed', args)).result).toMatchObject({ taskId: ids[0], status: 'completed' });
      expect(seen.runs).toHaveLength(1);
    });

    it('waits at a question of the official client, and asks anew after an invalid answer', async () => {
      const { seen, other } = await start();
      const tasks = new TasksClientExtension();
      const options = { extensions: [tasks], capabilities: { elicitation: {} } };
      const client = await client2026(other.url, appToken('admin'), options);
      const { task }: any = await tasks.callTool({ name: 'asking', arguments: { idempotencyKey: 'k' } });
      const keys = new Set<string>();
      const done: any = await tasks.waitFor(task.taskId, {
        pollIntervalMs: 20,
        async onUpdate({ inputRequests = {} }: any) {
          for (const key of Object.keys(inputRequests)) {
            const content = { sure: keys.add(key).size > 1 || 'perhaps' };
            await tasks.update(task.taskId, { [key]: { action: 'accept', content } });
          }
        },
      });
      expect([done.result.structuredContent, keys.size, seen.runs.length]).toEqual([{ sure: true }, 2, 1]);
      await client.close();
    });

    it('gives a client without the extension the answer itself, on a pool of one connection', async () => {
      const { seen, other } = await start({}, true);
      const client = await client2025(other.url, appToken('admin'));
      for (const [name, args] of TOOLS)
        expect((await client.callTool({ name, arguments: args })).structuredContent.by).toBe('admin');
      expect(seen.committed).toHaveLength(2);
      await expect(client.callTool({ name: 'brief' })).rejects.toMatchObject({ code: -32021 });
      await client.close();

      const plain = taskClient(other, appToken('admin'), { elicitation: {} });
      const args = { idempotencyKey: 'k' };
      const { requestState, inputRequests } = (await plain.call('asking', args)).result;
      expect(Object.keys(inputRequests)).toEqual(['confirm']);
      const inputResponses = { confirm: { action: 'accept', content: { sure: true } } };
      expect((await plain.call('asking', args, { requestState, inputResponses })).data).toEqual({
        sure: true,
      });
    });

    it('starts through call_write_tool, and has its long result cut when it is read', async () => {
      const { seen, admin } = await start({ toolSearch: true, maxResultChars: 1000 });
      const sent = { name: 'by_route', arguments: { year: 1, rows: 200 }, fields: ['id'] };
      let piece = (await admin.run('call_write_tool', sent)).result.structuredContent;
      const items = [...piece.items];
      expect(items.length).toBeLessThan(200);
      expect(await redis.dump()).toContain('row 199');
      while (piece._more)
        items.push(...(piece = (await admin.call('read_more', { cursor: piece._more.cursor })).data).items);
      expect(items).toEqual(Array.from({ length: 200 }, (_, id) => ({ id })));
      expect(seen.runs).toHaveLength(1);
    });

    it('ends as OUTCOME_UNKNOWN when its process shuts down', async () => {
      const { seen, app, admin, elsewhere } = await start({ shutdownTimeoutMs: 20 });
      seen.hold();
      const id = await admin.start('by_service');
      await until(() => seen.runs.length > 0);
      app.app.getHttpServer().closeAllConnections();
      await app.app.close();
      expect(textOf((await elsewhere.rpc('get', id)).result)).toMatch(/^OUTCOME_UNKNOWN: /);
    });
  });
});
