import { AsyncLocalStorage } from 'node:async_hooks';
import { All, Controller, SetMetadata } from '@nestjs/common';
import { McpService } from 'nestjs-mcp-tools';
import { RolesGuard } from '../protection/support/logins.js';
import { bearer, closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';
import { AdminGuard, garage, LoginGuard } from './garage.js';

const [ADMIN, CLERK] = [bearer('admin-token'), bearer('clerk-token')];
const INTERNALS = /Guard|Controller|Service|changes/;
const { NODE_ENV } = process.env;

afterEach(() => ((process.env.NODE_ENV = NODE_ENV), closeApps()));

const overview = (app: TestApp, sending = {}) => app.rpc('explorer/overview', {}, sending);
const names = (entries: any[]) =>
  entries.map(({ listing }) => listing.name).sort((a, b) => a.localeCompare(b));
const entry = ({ result }: any, name: string) =>
  result.entries.find(({ listing }: any) => listing.name === name);

describe.each(PLATFORMS)('the explorer on %s', (platform) => {
  it('is off by default', async () => {
    const app = await startApp(garage({ explorer: undefined }, { platform }));
    expect((await app.http('/mcp/explorer')).status).toBe(404);
    expect((await overview(app, ADMIN)).error.code).toBe(-32601);
  });

  it('serves a page without data under the global prefix, past global guards, and is no tool', async () => {
    const setup = (app: any) => app.setGlobalPrefix('api').useGlobalGuards(new LoginGuard());
    const app = await startApp(garage({}, { platform, setup, path: '/api/mcp' }));
    const page = await app.http('/api/mcp/explorer?toolsets=cars');

    expect(page.headers.get('content-type')).toBe('text/html; charset=utf-8');
    expect(page.headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'sha256-[^ ]+';/,
    );
    expect(page.raw).not.toMatch(/garage|quote_order/);
    expect((await app.http('/mcp/explorer')).status).toBe(404);
    expect((await app.toolNames(ADMIN)).join()).not.toMatch(/explorer/);
    expect((await overview(app)).status).toBe(401);
  });

  it("comes after a module's middleware, and before a route whose pattern matches too", async () => {
    @Controller()
    class Fallback {
      @All(':area/:page')
      all() {
        return 'fallback';
      }
    }
    const staffOnly = (request: any, response: any, next: any) =>
      request.headers['x-staff'] ? next() : response.writeHead(403).end();
    const configure = (consumer: any) => consumer.apply(staffOnly).forRoutes('mcp/explorer');
    const app = await startApp(garage({ routes: false }, { platform, configure, controllers: [Fallback] }));

    expect((await app.http('/mcp/explorer')).status).toBe(403);
    expect((await app.http('/mcp/explorer', { headers: { 'x-staff': '1' } })).raw).toMatch(
      '<title>MCP explorer',
    );
  });

  it('is served for each server that turns it on', async () => {
    const app = await startApp(garage({ servers: { a: {}, b: { explorer: false }, c: {} } }, { platform }));
    const pages = await Promise.all(['a', 'b', 'c'].map((key) => app.http(`/mcp/${key}/explorer`)));
    expect(pages.map(({ status }) => status)).toEqual([200, 404, 200]);
  });

  it.each(['production', 'development'])(
    'shows internals in %s to those who pass its guards',
    async (mode) => {
      process.env.NODE_ENV = mode;
      const app = await startApp(garage({ explorer: { guards: [AdminGuard] } }, { platform }));
      const [admin, clerk] = [await overview(app, ADMIN), await overview(app, CLERK)];

      expect(entry(admin, 'cars_remove')).toMatchObject({
        route: { method: 'DELETE', path: '/cars/:id' },
        internals: { handler: 'CarsController.remove', guards: ['LoginGuard', 'AdminGuard'] },
      });
      expect(admin.result.internals).toMatchObject({
        endpointChecks: ['LoginGuard'],
        skipped: [{ path: '/cars/changes', fix: expect.any(String) }],
      });
      expect(names(clerk.result.entries)).toContain('cars_remove');
      expect(clerk.raw).not.toMatch(INTERNALS);
    },
  );
});

describe("the explorer's data", () => {
  it('has no internals in production with `explorer: true`', async () => {
    const app = await startApp(garage());
    expect((await overview(app, ADMIN)).raw).toMatch(INTERNALS);
    process.env.NODE_ENV = 'production';
    const { raw, result } = await overview(app, ADMIN);
    expect(result.entries).toHaveLength(8);
    expect(raw).not.toMatch(INTERNALS);
  });

  it('has no internals where its guard throws, or is one that `auth.replaces` skips for tools', async () => {
    const auth = {
      authenticate: () => ({ user: { id: 'robot' } }),
      replaces: [LoginGuard],
      loginOnly: [LoginGuard],
    };
    const app = await startApp(garage({ auth, explorer: { guards: [LoginGuard] } }));
    const { raw, result } = await overview(app);
    expect(names(result.entries)).toContain('photograph');
    expect(raw).not.toMatch(INTERNALS);
  });

  it('fails the boot for a roles guard that has no roles to check', async () => {
    const spec = garage({ explorer: { guards: [LoginGuard, RolesGuard] } });
    await expect(startApp(spec)).rejects.toThrow(/RolesGuard in `explorer.guards` admits anyone/);
  });

  it('has no internals for a stranger whom a @Public() endpoint admits', async () => {
    const login = {
      canActivate: (context: any) =>
        Reflect.getMetadata('public', context.getHandler()) ?? new LoginGuard().canActivate(context),
    };
    const mcp = {
      auth: false,
      endpointDecorators: [SetMetadata('public', true)],
      explorer: { guards: [login] },
    };
    const app = await startApp(garage(mcp as never));
    expect((await overview(app)).raw).not.toMatch(INTERNALS);
    expect((await overview(app, ADMIN)).raw).toMatch(INTERNALS);
  });

  it("has what the caller may list: added tools and the caller's own too", async () => {
    const toolsOf = ({ id }: any) => [
      { name: `report_of_${id}`, description: 'A report.', handler: () => id },
    ];
    const app = await startApp(garage({ toolsOf, listGuards: [AdminGuard] }));
    await app.app.get(McpService).addTool({ name: 'added', description: 'An added report.' }, () => 1);

    for (const [caller, own] of [
      [ADMIN, 'report_of_admin'],
      [CLERK, 'report_of_clerk'],
    ] as const) {
      const tools = (await overview(app, caller)).result.entries.filter(({ kind }: any) => kind === 'tool');
      const listed = (await app.tools(caller)).filter(({ name }) => name !== 'read_more');
      expect(tools.map(({ listing }: any) => listing)).toEqual(listed);
      expect(names(tools)).toEqual(expect.arrayContaining(['added', own]));
    }
    expect((await overview(app, CLERK)).raw).not.toMatch(/audit_stock|cars_remove|report_of_admin/);
  });

  it('searches as `search_tools` does, and among resources and prompts', async () => {
    const app = await startApp(garage({ toolSearch: true }));
    const search = async (query: unknown, caller = CLERK) => app.rpc('explorer/search', { query }, caller);
    const { data } = await app.call('search_tools', { query: 'delete a car', limit: 25 }, CLERK);

    expect(data.tools[0].name).toBe('cars_remove');
    expect((await search('delete a car')).result.matches).toEqual(
      data.tools.map(({ name }: any) => ({ kind: 'tool', name })),
    );
    expect((await search('parking')).result.matches).toEqual([{ kind: 'resource', name: 'bay' }]);
    expect((await search('auditors', ADMIN)).raw).toMatch('audit_stock');
    expect((await search('auditors')).raw).not.toMatch('audit_stock');
    expect((await search(7)).error.message).toBe('params.query must be a string.');
    expect((await overview(app, CLERK)).result.list.tools).toBe((await app.tools(CLERK)).length);
  });

  it.each([
    ['open', false as const, true],
    ['guarded', { guards: [LoginGuard] }, false],
    ['guarded only by a guard that admits all', { guards: [{ canActivate: () => true }] }, true],
  ])('says of each tool what a stranger gets, where the endpoint is %s', async (_name, auth, isOpen) => {
    const app = await startApp(garage({ auth }));
    const answer = await overview(app, ADMIN);
    for (const [name, args] of Object.entries({
      photograph: {},
      cars_create: { body: {} },
      cars_remove: { id: '1' },
    })) {
      const { result } = await app.call(name, args);
      const hasRun = result !== undefined && !result.isError;
      expect([name, hasRun]).toEqual([name, isOpen && name !== 'cars_remove']);
      expect(entry(answer, name).internals).toMatchObject({
        stranger: hasRun ? 'admitted' : 'refused',
        isUnguarded: name !== 'cars_remove',
      });
    }
  });

  it('does not take a stranger for the viewer, whom a guard finds in an async store', async () => {
    const users = new AsyncLocalStorage<string | undefined>();
    const setup = (app: any) =>
      app.use((request: any, _response: any, next: any) => users.run(request.headers.authorization, next));
    const guard = { canActivate: () => users.getStore() !== undefined };
    const app = await startApp(garage({ auth: { guards: [guard] } }, { setup }));
    expect(entry(await overview(app, ADMIN), 'photograph').internals.stranger).toBe('refused');
  });

  it.each([
    ['true', '`explorer` must be true, false or { guards }'],
    [{ guards: [] }, '`explorer.guards` must be a list of one or more guards'],
    [{ guard: [AdminGuard] }, 'Did you mean `guards`?'],
  ])('fails the boot for the option %j', async (explorer: any, message) => {
    await expect(startApp(garage({ explorer }))).rejects.toThrow(message);
  });
});
