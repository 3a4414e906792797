// The optional features, all on at once, in an app with a pool of one connection and a tenant in an async store.
import multipart from '@fastify/multipart';
import { Controller, Get, Headers, Injectable, Post, UploadedFile, UseInterceptors } from '@nestjs/common';
import * as express from '@nestjs/platform-express';
import * as fastify from '@nestjs/platform-fastify';
import { AsyncLocalStorage } from 'node:async_hooks';
import { McpPermissions, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { poolOfOne } from '../catalog/support.js';
import {
  actAs,
  apiKey,
  authenticate,
  globalGuards,
  oauth,
  oauthToken,
  requestOf,
  Roles,
  RolesGuard,
  TokenLogin,
  useIssuer,
} from '../protection/support/logins.js';
import { verdict } from '../protection/support/verdicts.js';
import { closeApps, PLATFORMS, startApp, until, wire } from '../support/app.js';
import { taskClient } from '../tasks/support.js';

useIssuer();
afterAll(closeApps);

const storage = new AsyncLocalStorage<{ tenant?: string }>();
const rows = () =>
  Array.from({ length: 100 }, (_, id) => ({ id, tenant: storage.getStore()?.tenant ?? 'all' }));

@Injectable()
class TenantLogin extends TokenLogin {
  override async canActivate(context: any) {
    await super.canActivate(context);
    storage.getStore()!.tenant = requestOf(context).user.tenant;
    return true;
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  const pool = poolOfOne();
  const events: any[] = [];
  let writes = 0;
  let origin: string;

  beforeAll(async () => {
    const { FileInterceptor } = (platform === 'express' ? express : fastify) as typeof express;
    @Controller('rows')
    class RowsController {
      @Get() list() {
        return { rows: rows() };
      }

      @Post()
      @Roles('admin')
      @McpPermissions('write')
      @McpTool({ name: 'import_rows', description: 'Imports.', task: true, idempotencyKey: true })
      @UseInterceptors(FileInterceptor('file'))
      import(@UploadedFile() file: any, @Headers('x-shop') shop: string) {
        writes++;
        return { text: String(file.buffer), shop, rows: rows() };
      }
    }
    const toolsOf = ({ id }: any) => [
      {
        name: 'own_write',
        description: 'Writes.',
        permissions: ['write'],
        idempotencyKey: true,
        handler: () => (writes++, { of: id, rows: rows() }),
      },
    ];
    const open = (_request: unknown, _response: unknown, next: () => void) => storage.run({}, next);
    ({ origin } = await startApp({
      platform,
      controllers: [RowsController],
      providers: globalGuards(TenantLogin, RolesGuard),
      setup: (app) => platform === 'fastify' && app.register(multipart),
      configure: (consumer) => consumer.apply(pool.middleware, open).forRoutes('{*all}'),
      mcp: {
        routes: true,
        toolSearch: true,
        maxResultChars: 1500,
        headerArguments: ['x-shop'],
        store: memoryStore(),
        toolsOf,
        onCall: (event: unknown) => void events.push(event),
        servers: {
          keys: { auth: { authenticate, actAs } },
          twin: { auth: { authenticate, actAs } },
          tokens: { auth: { oauth: oauth(), actAs } },
        },
      } as never,
    }));
  });
  beforeEach(() => void (writes = events.length = 0));
  afterEach(() => until(() => pool.inUse === 0));

  const at = (server: string) => wire(origin, `/mcp/${server}`);
  async function tenantsIn(server: string, headers: Record<string, string>, first: any) {
    const read = [...first.rows];
    for (let piece = first; piece._more; read.push(...piece.rows))
      piece = (await at(server).call('read_more', { cursor: piece._more.cursor }, { headers })).data;
    expect(read.map(({ id }) => id)).toEqual(rows().map(({ id }) => id));
    return [...new Set(read.map(({ tenant }) => tenant))];
  }

  describe.each([
    ['keys', async (id: string) => apiKey(id)],
    ['tokens', (id: string) => oauthToken(id)],
  ])('at the server for %s', (server, as) => {
    const through = async (id: string, tool: string, name: string, args: object = {}, query = '') =>
      at(server + query).call(tool, { name, arguments: args }, { headers: await as(id) });

    it("gives each tenant a route's rows, to the last piece", async () => {
      const tenants = await Promise.all(
        ['member', 'outsider'].map(async (id) =>
          tenantsIn(server, await as(id), (await through(id, 'call_read_tool', 'rows_list')).data),
        ),
      );
      expect(tenants).toEqual([['north'], ['south']]);
    });

    it("runs a caller's own tool once for its key, and keeps its pieces from all others", async () => {
      const write = (id: string, tool = 'call_write_tool', query = '') =>
        through(id, tool, 'own_write', { idempotencyKey: 'one' }, query);
      expect(await verdict(write('member', 'call_read_tool'))).toBe('INVALID_ARGUMENTS');
      for (const query of ['?readonly=true', '?toolsets=rows'])
        expect(await verdict(write('member', 'call_write_tool', query))).toMatch(/left out/);
      expect(writes).toBe(0);

      const [first, again, other] = [await write('member'), await write('member'), await write('outsider')];
      expect([first.data.of, again.data.of, other.data.of, writes]).toEqual([
        'member',
        'member',
        'outsider',
        2,
      ]);
      expect(await tenantsIn(server, await as('member'), again.data)).toEqual(['north']);
      const { cursor } = first.data._more;
      expect(await verdict(at(server).call('read_more', { cursor }, { headers: await as('admin') }))).toBe(
        'NOT_FOUND',
      );
      expect(await verdict(at('twin').call('read_more', { cursor }, { headers: apiKey('member') }))).toBe(
        'NOT_FOUND',
      );
      const runs = events.filter(({ outcome, replayed }) => outcome === 'OK' && !replayed);
      expect(runs.map(({ tool, callerId }) => [tool, callerId])).toEqual([
        ['own_write', 'member'],
        ['own_write', 'outsider'],
      ]);
    });

    it('runs an upload with a header argument as a task, for its owner alone', async () => {
      const client = async (id: string) => taskClient(at(server), await as(id));
      const args = { file: { name: 'a.txt', text: 'one' }, 'x-shop': 'main', idempotencyKey: 'two' };
      const call = { name: 'import_rows', arguments: args };
      expect(await verdict((await client('member')).call('call_write_tool', call))).toBe('PERMISSION_DENIED');

      const owner = await client('outsider');
      const id = await owner.start('call_write_tool', call);
      const data = (await owner.waitFor(id)).result.structuredContent;
      expect(data).toMatchObject({ text: 'one', shop: 'main' });
      expect(await tenantsIn(server, await as('outsider'), data)).toEqual(['south']);
      expect([await owner.start('import_rows', args), writes]).toEqual([id, 1]);
      for (const other of [await client('admin'), taskClient(at('twin'), apiKey('outsider'))])
        expect((await other.rpc('get', id)).error.code).toBe(-32602);
    });
  });

  it("bounds search, calls, pieces and tasks by a token's scopes", async () => {
    const [wide, narrow] = [await oauthToken('admin'), await oauthToken('admin', 'read')];
    const { call } = at('tokens');
    const found = async (headers: any) =>
      (await call('search_tools', { query: 'write import rows' }, { headers })).data.tools
        .map(({ name }: any) => name)
        .sort();
    expect([await found(wide), await found(narrow)]).toEqual([
      ['import_rows', 'own_write', 'rows_list'],
      ['rows_list'],
    ]);

    const write = { name: 'own_write', arguments: { idempotencyKey: 'three' } };
    const { cursor } = (await call('call_write_tool', write, { headers: wide })).data._more;
    const args = { file: { name: 'a.txt', text: 'one' }, idempotencyKey: 'four' };
    const id = await taskClient(at('tokens'), wide).start('import_rows', args);
    const answers = [
      await call('call_write_tool', write, { headers: narrow }),
      await call('read_more', { cursor }, { headers: narrow }),
      await taskClient(at('tokens'), narrow).rpc('get', id),
    ];
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 403]);
  });
});
