import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { Injectable, StreamableFile, UseGuards } from '@nestjs/common';
import { McpResource, McpTool } from 'nestjs-mcp-tools';
import { AdminGuard, LoginGuard } from '../explorer/garage.js';
import { type AppSpec, bearer, closeApps, PLATFORMS, startApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

const [URI, TYPE] = ['ui://cars/table', 'text/html;profile=mcp-app'];
const HTML = '<!doctype html><p>Cars</p>';
const UI = { csp: { connectDomains: ['https://*.example.com'] }, permissions: { camera: {} } };
const ADMIN = bearer('admin-token');

afterEach(closeApps);

function start({ tool = {}, resource = {}, html = HTML }: Record<string, any> = {}, spec: AppSpec = {}) {
  @Injectable()
  class Cars {
    @McpTool({ description: 'List cars.', view: URI, ...tool })
    listCars() {
      return { count: 2 };
    }

    @McpResource({ uri: URI, description: 'A table.', ui: UI, ...resource })
    @UseGuards(AdminGuard)
    table() {
      return html;
    }
  }
  return startApp({
    providers: [Cars],
    ...spec,
    mcp: { auth: { guards: [LoginGuard] }, ...(spec.mcp as object) },
  });
}

describe.each(CLIENTS)('a view, from a %s client', (_revision, connect) => {
  it.each(PLATFORMS)('is offered, named by its tool, and read with its policy on %s', async (platform) => {
    const app = await start({ tool: { _meta: { own: 1, ui: { visibility: ['app'] } } } }, { platform });
    const client = await connect(app.url, ADMIN.headers);

    expect(client.getServerCapabilities().extensions).toEqual({
      'io.modelcontextprotocol/ui': { mimeTypes: [TYPE] },
    });
    expect((await client.listTools()).tools[0]._meta).toEqual({
      own: 1,
      ui: { resourceUri: URI, visibility: ['app'] },
      'ui/resourceUri': URI,
    });
    expect((await client.listResources()).resources).toMatchObject([{ mimeType: TYPE, _meta: { ui: UI } }]);
    expect((await client.readResource({ uri: URI })).contents).toEqual([
      { uri: URI, mimeType: TYPE, text: HTML, _meta: { ui: UI } },
    ]);
    expect((await client.callTool({ name: 'list_cars' })).content).toEqual([
      { type: 'text', text: '{"count":2}' },
    ]);
  });
});

describe('a view', () => {
  const read = async (given: object) => (await start(given)).rpc('resources/read', { uri: URI }, ADMIN);

  it('is guarded like any resource', async () => {
    const app = await start();
    expect((await app.rpc('resources/read', { uri: URI })).status).toBe(401);
    const { error, raw } = await app.rpc('resources/read', { uri: URI }, bearer('clerk-token'));
    expect(error.message).toMatch('Forbidden');
    expect(raw).not.toMatch('<p>');
  });

  it('arrives unchanged with the official App class inside it', async () => {
    const code = readFileSync(
      'node_modules/@modelcontextprotocol/ext-apps/dist/src/app-with-deps.js',
      'utf8',
    );
    const html = `<!doctype html><script type="module">${code}</script>`;
    expect((await read({ html })).result.contents[0].text === html).toBe(true);
  });

  it('may be a file, and may not be data', async () => {
    const file = new StreamableFile(Readable.from([Buffer.from(HTML)]));
    expect((await read({ html: file })).result.contents).toMatchObject([{ mimeType: TYPE, text: HTML }]);
    expect((await read({ html: { rows: [] } })).error.code).toBe(-32603);
  });

  it('keeps its tool in the list under tool search', async () => {
    const app = await start({}, { mcp: { toolSearch: true } });
    expect(await app.toolNames(ADMIN)).toEqual(expect.arrayContaining(['list_cars', 'search_tools']));
  });

  it('is not offered for a ui:// resource of another type, which is served as it is', async () => {
    const app = await start({
      tool: { view: undefined },
      resource: { ui: undefined, mimeType: 'text/html' },
    });
    const { result } = await app.rpc('server/discover', {}, { ...ADMIN, modern: true });
    expect(result.capabilities).not.toHaveProperty('extensions');
    expect((await app.rpc('resources/read', { uri: URI }, ADMIN)).result.contents).toEqual([
      { uri: URI, mimeType: 'text/html', text: HTML },
    ]);
  });

  it.each([
    [
      { tool: { view: 'ui://cars/tabel' } },
      `Cars.listCars: \`view\` names 'ui://cars/tabel', which is no resource of this server. Did you mean '${URI}'?`,
    ],
    [{ resource: { enabled: false } }, `Add @McpResource({ uri: '${URI}' })`],
    [{ tool: { view: 'https://example.com' } }, "`view` must be a URI such as 'ui://cars/table'"],
    [{ tool: { view: undefined }, resource: { uri: 'cars://table' } }, 'Cars.table: `ui` is for a view'],
    [{ resource: { mimeType: 'application/json' } }, 'Leave out `mimeType`'],
    [{ resource: { ui: { csp: { connectDomain: [] } } } }, 'Did you mean `connectDomains`?'],
    [
      { resource: { ui: { csp: { connectDomains: ['https://a.example; script-src *'] } } } },
      'must be a list of origins',
    ],
    [{ resource: { ui: { permissions: { camera: false } } } }, '`ui.permissions.camera` must be {}'],
  ])('fails the boot for %j', async (given, message) => {
    await expect(start(given)).rejects.toThrow(message);
  });
});
