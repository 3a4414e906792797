import {
  Controller,
  Delete,
  ForbiddenException,
  Get,
  Injectable,
  Param,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { McpArg, McpPermissions, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { bearer, closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

@Injectable()
class Login {
  canActivate(context: any) {
    const request = context.switchToHttp().getRequest();
    const id = request.headers.authorization?.slice('Bearer '.length);
    if (!id) throw new UnauthorizedException();
    request.user = { id, permissions: id === 'admin' ? ['payroll'] : [] };
    return true;
  }
}

@Injectable()
class NotCarSeven {
  canActivate(context: any) {
    if (context.switchToHttp().getRequest().params.id === '7') throw new ForbiddenException('Not your car.');
    return true;
  }
}

const removed: string[] = [];

@ApiTags('Fleet Cars')
@Controller('cars')
@UseGuards(NotCarSeven)
class CarsController {
  @Get()
  @McpTool({ name: 'cars_find_all', description: 'All cars.' })
  findAll() {
    return [{ id: 1, brand: 'Volvo', owner: { name: 'Ann', age: 40 } }];
  }

  @Delete(':id')
  @McpTool({ name: 'cars_remove', description: 'Takes a car away.' })
  remove(@Param('id') id: string) {
    removed.push(id);
    return { id };
  }
}

@Injectable()
class OrdersService {
  placed = 0;

  @McpTool({ description: 'Places an order.', idempotencyKey: true })
  placeOrder(@McpArg('brand') brand: string) {
    return { brand, serial: ++this.placed };
  }

  @McpTool({
    description: 'What each driver earns.',
    toolset: 'payroll',
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('payroll')
  listSalaries() {
    return [{ salary: 1 }];
  }
}

const parts = { controllers: [CarsController], providers: [OrdersService] };
const auth = { guards: [Login] };
const ann = bearer('ann');
const at = (query: string, caller = ann) => ({ ...caller, path: `/mcp?${query}` });
const SEARCH_TOOLS = ['search_tools', 'call_read_tool', 'call_write_tool'];

afterAll(closeApps);

describe.each(PLATFORMS)('tool search on %s', (platform) => {
  let app: TestApp;
  const events: any[] = [];
  const found = async (query: string, sending = ann, limit?: unknown) =>
    (await app.call('search_tools', { query, limit }, sending)).data.tools.map(({ name }: any) => name);

  beforeAll(async () => {
    const onCall = (event: unknown) => void events.push(event);
    const mcp = { auth, onCall, store: memoryStore(), toolSearch: { pinned: ['cars_find_all'] } };
    app = await startApp({ platform, ...parts, mcp });
  });
  beforeEach(() => void (removed.length = events.length = 0));

  it('lists the pinned tools and three others', async () => {
    expect(await app.toolNames(ann)).toEqual(['cars_find_all', ...SEARCH_TOOLS]);
  });

  it('gives what is needed to call a tool', async () => {
    const { data } = await app.call('search_tools', { query: 'delete a car', limit: '1' }, ann);
    expect(data.tools).toEqual([
      {
        name: 'cars_remove',
        description: 'Takes a car away.',
        inputSchema: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
        annotations: expect.objectContaining({ destructiveHint: true }),
      },
    ]);
  });

  it('never shows a tool or a toolset that the caller could not list', async () => {
    const outline = async (caller: any) => (await app.tools(caller))[1].description;
    expect(await found('list_salaries', bearer('admin'))).toContain('list_salaries');
    expect(await found('list_salaries')).not.toContain('list_salaries');
    expect(await outline(bearer('admin'))).toContain('payroll');
    expect(await outline(ann)).not.toContain('payroll');
    expect((await app.call('search_tools', { query: 'car' })).status).toBe(401);
  });

  it('runs a tool under its own guards, permissions and audit', async () => {
    const remove = (id: string) =>
      app.call('call_write_tool', { name: 'cars_remove', arguments: { id } }, ann);
    expect((await remove('1')).data).toEqual({ id: '1' });
    expect((await remove('7')).text).toMatch(/^PERMISSION_DENIED/);
    expect((await app.call('call_read_tool', { name: 'list_salaries' }, ann)).raw).not.toContain('salary');
    expect(removed).toEqual(['1']);
    expect(events.map(({ tool }) => tool)).toEqual(['cars_remove', 'cars_remove', 'list_salaries']);
  });

  it('shares an idempotency key with a direct call', async () => {
    const args = { brand: 'Volvo', idempotencyKey: 'one' };
    const direct = await app.call('place_order', args, ann);
    const indirect = await app.call('call_write_tool', { name: 'place_order', arguments: args }, ann);
    expect([direct.data.serial, indirect.data.serial]).toEqual([1, 1]);
  });

  it('refuses a write through call_read_tool', async () => {
    const { text } = await app.call('call_read_tool', { name: 'cars_remove', arguments: { id: '1' } }, ann);
    expect(text).toMatch(/^INVALID_ARGUMENTS.*call_write_tool/s);
    expect(removed).toEqual([]);
  });

  it('takes arguments sent as JSON text, and refuses ones that are out of place', async () => {
    await app.call('call_write_tool', { name: 'cars_remove', arguments: '{"id":"2"}' }, ann);
    const { text } = await app.call('call_write_tool', { name: 'cars_remove', id: '3' }, ann);
    expect(text).toMatch(/^INVALID_ARGUMENTS/);
    expect(removed).toEqual(['2']);
  });

  it('keeps only the named fields of each row', async () => {
    const read = (fields: unknown) => app.call('call_read_tool', { name: 'cars_find_all', fields }, ann);
    const { data, text } = await read(['id', 'owner.name']);
    expect(data).toEqual({ items: [{ id: 1, owner: { name: 'Ann' } }] });
    expect(JSON.parse(text)).toEqual(data);
    expect((await read(['brnd'])).data._note).toMatch(/brnd.*id, brand, owner/);
  });

  it('narrows the list, the search and the calls by the URL', async () => {
    expect(await app.toolNames(at('search=false&toolsets=fleet_cars'))).toEqual([
      'cars_find_all',
      'cars_remove',
    ]);
    expect(await app.toolNames(at('search=false&toolsets=Fleet%20Cars,orders&readonly=true'))).toEqual([
      'cars_find_all',
    ]);
    expect(await app.toolNames(at('readonly=true'))).not.toContain('call_write_tool');
    expect(await found('car order', at('toolsets=orders'))).toEqual(['place_order']);
    for (const query of ['readonly=true', 'toolsets=orders']) {
      const direct = await app.call('cars_remove', { id: '1' }, at(query));
      const indirect = await app.call(
        'call_write_tool',
        { name: 'cars_remove', arguments: { id: '1' } },
        at(query),
      );
      for (const { error, result } of [direct, indirect]) expect(error ?? result.isError).toBeTruthy();
    }
    expect(removed).toEqual([]);
  });

  it('names a misspelt toolset, and hints only at those that the caller may list', async () => {
    const refusal = async (names: string, caller = ann) =>
      (await app.rpc('tools/list', {}, at(`toolsets=${names}`, caller))).error?.message;
    expect(await refusal('fleet_cars,ordrs')).toMatch(/"ordrs"\. Did you mean "orders"/);
    expect(await refusal('payrol', bearer('admin'))).toMatch(/Did you mean "payroll"/);
    expect(await refusal('payrol')).toMatch(/^(?!.*payroll).*may use: .*orders/);
    expect(await refusal('orders,to_be_added')).toBeUndefined();
  });

  it.each(['readonly=ture', 'readonly=true&readonly=false', 'search=maybe', 'toolsets='])(
    'refuses the URL ?%s',
    async (query) => {
      const { status, error } = await app.call('cars_remove', { id: '1' }, at(query));
      expect([status, removed]).toEqual([400, []]);
      expect(error.message).toContain(query.split('=')[0]);
    },
  );

  it.each(CLIENTS)('is used by the official %s client', async (_, connect) => {
    const client = await connect(app.url, ann.headers);
    await client.listTools();
    const search = await client.callTool({ name: 'search_tools', arguments: { query: 'list cars' } });
    const [{ name }] = search.structuredContent.tools;
    const read = await client.callTool({ name: 'call_read_tool', arguments: { name, arguments: {} } });
    expect(read.structuredContent.items).toHaveLength(1);
    await client.close();
  });
});

describe('tool search', () => {
  it('is off by default, and a URL turns it on', async () => {
    const app = await startApp({ ...parts, mcp: { auth, store: memoryStore() } });
    expect(await app.toolNames(ann)).not.toContain('search_tools');
    expect(await app.toolNames(at('search=true'))).toEqual(SEARCH_TOOLS);
    expect((await app.call('search_tools', { query: 'car' }, at('search=true'))).data.tools).toHaveLength(2);
  });

  it('leaves a forwarded query parameter to the tools', async () => {
    const mcp = { auth, store: memoryStore(), forwardQueryParams: ['search'] };
    const app = await startApp({ ...parts, mcp });
    expect(await app.toolNames(at('search=volvo'))).toContain('cars_remove');
  });

  it("takes the app's own ranking, of the tools that the caller may list", async () => {
    const rank = jest.fn(async (_query: string, _tools: any[]) => ['list_salaries', 'place_order', 'none']);
    const app = await startApp({ ...parts, mcp: { auth, store: memoryStore(), toolSearch: { rank } } });
    const { data } = await app.call('search_tools', { query: 'x' }, ann);
    expect(data.tools.map(({ name }: any) => name)).toEqual(['place_order']);
    expect(rank.mock.calls[0]![1].map(({ name }) => name)).not.toContain('list_salaries');
  });

  it('fails the boot on a pinned name that is no tool', async () => {
    const mcp = { auth, store: memoryStore(), toolSearch: { pinned: ['cars_list'] } };
    await expect(startApp({ ...parts, mcp })).rejects.toThrow(/pinned.*cars_list/);
  });

  it('is on, with a limit on results, where routes gives over 100 tools', async () => {
    const controllers = Array.from({ length: 101 }, (_, index) => {
      @Controller(`things${index}`)
      class Things {
        @Get()
        findAll() {
          return 'x'.repeat(40_001);
        }
      }
      return Object.defineProperty(Things, 'name', { value: `Things${index}Controller` });
    });
    const mcp = { auth: false as const, routes: true };
    const [many, few] = [
      await startApp({ controllers, mcp }),
      await startApp({ controllers: controllers.slice(1), mcp }),
    ];
    expect(await many.toolNames()).toEqual(['read_more', ...SEARCH_TOOLS]);
    expect(await few.toolNames()).toHaveLength(101);
    expect((await many.call('things7_find_all')).data._more.total).toBe(40_001);
  });

  it('keeps the list short with 300 toolsets', async () => {
    const providers = Array.from({ length: 300 }, (_, index) => {
      class Many {
        @McpTool({ name: `tool_${index}`, description: 'Runs.', toolset: `toolset_${index}` })
        run() {}
      }
      return Many;
    });
    const app = await startApp({ providers, mcp: { auth: false, toolSearch: true } });
    expect((await app.rpc('tools/list')).raw.length).toBeLessThan(3500);
  });
});
