import {
  Controller,
  Delete,
  Get,
  Injectable,
  Module,
  Next,
  Param,
  Post,
  Sse,
  UnauthorizedException,
  VersioningType,
} from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { ApiExcludeController, ApiExcludeEndpoint, ApiOperation, ApiTags } from '@nestjs/swagger';
import fc from 'fast-check';
import { McpExclude, McpService, McpTool, McpTools } from 'nestjs-mcp-tools';
import { nameRoutes } from '../../lib/registry/routes/route-names.js';
import { bearer, closeApps, PLATFORMS, startApp } from '../support/app.js';
import { namesOf, serve, toolsOf } from './support.js';

afterEach(closeApps);

@ApiTags('stock')
@Controller('cars')
class CarsController {
  @Get() findAll() {
    return ['Saab'];
  }
  @Get('old')
  @ApiOperation({ summary: 'List old cars.', operationId: 'listOldCars', deprecated: true })
  old() {}
  @Get('hidden') @ApiExcludeEndpoint() hidden() {}
  @Get('shown') @ApiExcludeEndpoint(false) shown() {}
  @Get('private') @McpExclude() secret() {}
  @Sse('events') watch() {}
  @Get('delete/:id') drop(@Param('id') _id: string) {}
  @Get(':id') findOne(@Param('id') id: string) {
    return { id };
  }
  @Post('search') search() {}
  @Post('bulk') removeMany() {}
  @Post('sell') @McpTool({ name: 'sell_car' }) sell() {}
  @Delete(':id') remove(@Param('id') _id: string) {}
}

@ApiExcludeController()
@Controller('internal')
class InternalController {
  @Get() status() {}
}

describe.each(PLATFORMS)('routes on %s', (platform) => {
  const controllers = [CarsController, InternalController];

  test('serves each route that is not excluded, with a name, a description and hints', async () => {
    const app = await serve({ platform, controllers });
    const tools = await toolsOf(app);
    expect(Object.keys(tools).sort()).toEqual([
      'cars_drop',
      'cars_find_all',
      'cars_find_one',
      'cars_remove',
      'cars_remove_many',
      'cars_search',
      'cars_shown',
      'list_old_cars',
      'sell_car',
    ]);
    expect(tools.cars_find_one).toMatchObject({
      description: 'Find one (cars). GET /cars/:id',
      annotations: { readOnlyHint: true },
    });
    expect(tools.sell_car.description).toBe('Sell (cars). POST /cars/sell');
    expect(tools.list_old_cars.description).toBe('Deprecated. List old cars.');
    expect(tools.cars_search.annotations).toBeUndefined();
    for (const name of ['cars_remove', 'cars_remove_many', 'cars_drop'])
      expect(tools[name].annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true });
    expect((await app.call('cars_find_one', { id: '7' })).data).toEqual({ id: '7' });
  });

  test('does not mark a route destructive for its name once it is declared read-only', async () => {
    @Controller()
    class PreviewsController {
      @Get() @McpTool({ description: 'Preview.', annotations: { readOnlyHint: true } }) deletePreview() {}
    }
    const tools = await toolsOf(await serve({ platform, controllers: [PreviewsController] }));
    expect(tools.delete_preview.annotations).toEqual({ readOnlyHint: true });
  });

  test('leaves out a route that cannot be a tool, and says why', async () => {
    const { app, logs } = await serve({ platform, controllers });
    expect(app.get(McpService).skippedRoutes()).toEqual([
      {
        method: 'GET',
        path: '/cars/events',
        handler: 'CarsController.watch',
        reason: expect.stringContaining('@Sse()'),
      },
    ]);
    expect(logs.warn).toEqual([
      expect.stringContaining('skipped 1 route that cannot be a tool: GET /cars/events'),
    ]);
  });

  test('needs `auth`, unless a global guard refuses strangers', async () => {
    const boot = (canActivate: (context: any) => boolean) =>
      startApp({
        platform,
        controllers,
        mcp: { routes: true },
        providers: [{ provide: APP_GUARD, useValue: { canActivate } }],
      });
    await expect(startApp({ platform, controllers, mcp: { routes: true } })).rejects.toThrow(
      /`routes`.*`auth: false`/,
    );
    await expect(boot(() => true)).rejects.toThrow(/`routes`.*`auth: false`/);
    const app = await boot((context) => {
      const request = context.switchToHttp().getRequest();
      // The probe at boot has what a Fastify guard reads.
      if (platform === 'fastify' && request.routeOptions.url === '/login') return true;
      if (request.headers.authorization !== 'Bearer good') throw new UnauthorizedException();
      return true;
    });
    expect((await app.call('cars_find_all')).status).toBe(401);
    expect((await app.call('cars_find_all', {}, bearer('good'))).data).toEqual({ items: ['Saab'] });
    expect(app.logs.warn.filter((line) => line.includes('request.user'))).toEqual([]);
  });

  test('needs a user where the global guard cannot be asked at boot', async () => {
    const canActivate = (context: any) => context.switchToHttp().getRequest().tenant.isActive;
    const app = await startApp({
      platform,
      controllers,
      mcp: { routes: true },
      providers: [{ provide: APP_GUARD, useValue: { canActivate } }],
      setup: (nest) => {
        const tenant = { isActive: true };
        if (platform === 'express')
          nest.use((request: any, _: unknown, next: any) => ((request.tenant = tenant), next()));
        else
          nest
            .getHttpAdapter()
            .getInstance()
            .addHook('onRequest', async (request: any) => void (request.tenant = tenant));
      },
    });
    expect((await app.call('cars_find_all')).status).toBe(401);
  });

  test('accepts an Origin that the app copied from Host, and no other', async () => {
    const fill = ({ headers }: any) => void (headers.origin ??= headers.host);
    const app = await serve({
      platform,
      controllers,
      setup: (nest) => nest.use((request: any, _: unknown, next: any) => (fill(request), next())),
    });
    expect((await app.call('cars_find_all')).data).toEqual({ items: ['Saab'] });
    expect(
      (await app.call('cars_find_all', {}, { headers: { origin: 'https://other.example' } })).status,
    ).toBe(403);
  });
});

describe('choosing routes', () => {
  test('the function receives each route, and chooses', async () => {
    const seen: unknown[] = [];
    const routes = (route: any) => (seen.push(route), route.method === 'DELETE');
    const app = await serve({
      controllers: [CarsController],
      mcp: { routes },
      setup: (nest) => nest.setGlobalPrefix('api'),
      path: '/api/mcp',
    });
    expect(await namesOf(app)).toEqual(['cars_remove', 'sell_car']);
    expect(seen).toContainEqual({
      method: 'DELETE',
      path: '/api/cars/:id',
      controller: CarsController,
      handler: 'remove',
      tags: ['stock'],
    });
    expect(app.app.get(McpService).skippedRoutes()).toEqual([]);
  });

  test('an async function fails the boot, since its promise would choose every route', async () => {
    await expect(
      serve({ controllers: [CarsController], mcp: { routes: (async () => false) as any } }),
    ).rejects.toThrow('not async');
  });

  test('`include`, `filter` and `servers` apply', async () => {
    @Module({ controllers: [CarsController] })
    class CarsModule {}
    @Controller('users')
    class UsersController {
      @Get() list() {}
    }
    const app = await serve({
      imports: [CarsModule],
      controllers: [UsersController],
      mcp: {
        servers: {
          cars: { include: [CarsModule], filter: (tool: any) => tool.name.includes('find') },
          none: { routes: false, include: [] },
        },
      },
    });
    expect(await namesOf(app, '/mcp/cars')).toEqual(['cars_find_all', 'cars_find_one']);
    expect(await namesOf(app, '/mcp/none')).toEqual([]);
    expect(app.app.get(McpService).skippedRoutes()).toEqual([]);
  });

  test('@McpTools describes, excludes and skips in the same way', async () => {
    @McpTools({ prefix: 'b_' })
    @Controller('brands')
    class BrandsController {
      @Get() list() {}
      @Get('hidden') @ApiExcludeEndpoint() hidden() {}
      @Get('declared') @ApiExcludeEndpoint() @McpTool({ description: 'Declared.' }) declared() {}
      @Get('next') pass(@Next() _next: unknown) {}
    }
    const app = await startApp({
      controllers: [BrandsController, CarsController],
      mcp: { filter: (tool) => tool.name !== 'sell_car' },
    });
    const tools = await toolsOf(app);
    expect(Object.keys(tools).sort()).toEqual(['b_declared', 'b_list']);
    expect(tools.b_list.description).toBe('List (brands). GET /brands');
    expect(app.app.get(McpService).skippedRoutes()).toMatchObject([{ path: '/brands/next' }]);
  });
});

test('a user without an id is reported once, since audit events then have no caller', async () => {
  const auth = () => ({ user: { user: { id: 1 }, workspace: { id: 2 } } });
  const app = await serve({ controllers: [CarsController], mcp: { auth, onCall: () => undefined } });
  await app.call('cars_find_all');
  await app.call('cars_find_all');
  expect(app.logs.warn.filter((line) => line.includes('callerIdOf'))).toHaveLength(1);
});

describe('names', () => {
  function usersModule(name: string, path: string, version?: string) {
    @Controller({ path, version })
    class UsersController {
      @Get() findAll() {
        return { path, version };
      }
    }
    const module = { [name]: class {} }[name]!;
    Module({ controllers: [UsersController] })(module);
    return module;
  }

  test('those that would clash take their module or version, in any order of imports', async () => {
    const imports = [
      usersModule('AdminModule', 'admin', '1'),
      usersModule('ShopModule', 'shop', '1'),
      usersModule('ShopModule', 'shop', '2'),
    ];
    for (const order of [imports, imports.toReversed()]) {
      const app = await serve({
        imports: order,
        setup: (nest) => nest.enableVersioning({ type: VersioningType.URI }),
      });
      expect(await namesOf(app)).toEqual([
        'admin_users_find_all_v1',
        'shop_users_find_all_v1',
        'users_find_all_v2',
      ]);
      expect((await app.call('shop_users_find_all_v1')).data).toEqual({ path: 'shop', version: '1' });
    }
  });

  test('any routes get distinct names that clients accept, whatever their order', () => {
    const word = fc.constantFrom(
      'Users',
      'UsersController',
      'Admin',
      'größe',
      '用户',
      '$',
      'AVeryLongNameThatGoesOnAndOnAndOn',
    );
    const route = fc.record({
      module: word,
      type: word,
      key: word,
      version: fc.constantFrom(undefined, '1', '2'),
      method: fc.constantFrom('GET', 'POST'),
    });
    fc.assert(
      fc.property(fc.array(route, { maxLength: 12 }), (given) => {
        const routes = given.map(({ module, type, key, version, method }, at) => ({
          method,
          version,
          path: `/${at}`,
          preferred: undefined,
          handler: {
            key,
            type: { name: type },
            module: { metatype: { name: module } },
            method() {},
            label: `${type}.${key}`,
          } as any,
        }));
        const taken = new Set(['users_users']);
        const names = nameRoutes(routes, taken);
        expect(new Set([...names.values(), ...taken]).size).toBe(routes.length + 1);
        for (const name of names.values()) expect(name).toMatch(/^[a-z\d_]{1,48}$/);
        const reversed = nameRoutes(routes.toReversed(), taken);
        for (const one of routes) expect(reversed.get(one)).toBe(names.get(one));
      }),
      { seed: 15, numRuns: 300 },
    );
  });
});

describe('the boot', () => {
  test('one error lists every mistake of the declared methods', async () => {
    @Injectable()
    class Broken {
      @McpTool() silent() {}
      @McpTool({ description: 'Static.' }) static fixed() {}
    }
    @Controller('feed')
    class FeedController {
      @Sse() @McpTool({ description: 'Watch.' }) watch() {}
    }
    const error = await serve({ providers: [Broken], controllers: [FeedController] }).catch(
      (thrown) => thrown,
    );
    expect(error.message).toMatch(/^McpModule found 3 mistakes/);
    for (const label of ['Broken.silent', 'Broken.fixed', 'FeedController.watch'])
      expect(error.message).toContain(`\n- ${label}: `);
  });

  test('that error covers every server, and has each mistake once', async () => {
    const moduleWithMistake = (name: string) => {
      class Broken {
        @McpTool({ name, description: 'A bad name.' }) run() {}
      }
      @Module({ providers: [Broken] })
      class BrokenModule {}
      return BrokenModule;
    };
    const [a, b] = [moduleWithMistake('a a'), moduleWithMistake('b b')];
    const boot = serve({
      imports: [a, b],
      mcp: { servers: { a: { include: [a] }, b: { include: [b] }, both: {} } },
    });
    await expect(boot).rejects.toThrow(/^McpModule found 2 mistakes:\n.*"a a".*\n.*"b b"/);
  });

  test('a declared route that `filter` leaves out need not be able to be a tool', async () => {
    @Controller('feed')
    class FeedController {
      @Sse() @McpTool({ description: 'Watch.' }) watch() {}
    }
    const app = await startApp({
      controllers: [FeedController],
      mcp: { auth: false, filter: (tool) => tool.name !== 'watch' },
    });
    expect(await app.toolNames()).toEqual([]);
  });

  test('many tools are logged as one line, and each at debug level', async () => {
    @Controller('many')
    class ManyController {}
    for (let at = 0; at < 60; at++) {
      Reflect.set(ManyController.prototype, `read${at}`, () => at);
      Get(`${at}`)(
        ManyController.prototype,
        `read${at}`,
        Object.getOwnPropertyDescriptor(ManyController.prototype, `read${at}`)!,
      );
    }
    const { logs } = await serve({ controllers: [ManyController] });
    expect(logs.log.filter((line) => line.endsWith('McpModule'))).toEqual([
      expect.stringContaining('Mapped 60 tools'),
    ]);
    expect(logs.debug.filter((line) => line.includes('ManyController.read'))).toHaveLength(60);
  });
});
