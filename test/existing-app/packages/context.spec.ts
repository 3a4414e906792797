// Packages that keep something for each request: a quota, a context, a log line, a cached answer.
import { CacheInterceptor, CacheModule } from '@nestjs/cache-manager';
import { Controller, Get, Inject, Injectable, Param, Query, UseInterceptors } from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import { SkipThrottle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { ClsModule, ClsService } from 'nestjs-cls';
import { McpArg } from 'nestjs-mcp-tools';
import { LoggerModule, PinoLogger } from 'nestjs-pino';
import { closeApps, PLATFORMS, sleep, startApp, until } from '../../support/app.js';
import { Tool } from '../support.js';

afterEach(closeApps);

describe.each(PLATFORMS)('@nestjs/throttler on %s', (platform) => {
  @Controller()
  class Limited {
    @Tool(Get('route')) route() {}
    @Tool() service() {}
    @Tool(Get('free')) @SkipThrottle() free() {}
  }
  const start = () =>
    startApp({
      platform,
      imports: [ThrottlerModule.forRoot([{ limit: 3, ttl: 60_000 }])],
      controllers: [Limited],
      providers: [{ provide: APP_GUARD, useClass: ThrottlerGuard }],
    });

  test.each(['route', 'service'])(
    'lets three calls of a %s pass, and tells the fourth how long to wait',
    async (name) => {
      const { call, tools } = await start();
      await tools();
      for (let at = 0; at < 3; at++) expect((await call(name)).text).toBe('OK');
      expect((await call(name)).text).toMatch(/^TOO_MANY_REQUESTS: .*Retry after \d+ seconds\.$/);
    },
  );

  test('counts a route and its tool against one quota, and honours @SkipThrottle', async () => {
    const { call, http } = await start();
    await call('route');
    await call('route');
    expect([(await http('/route')).status, (await http('/route')).status]).toEqual([200, 429]);
    for (let at = 0; at < 5; at++) expect((await call('free')).text).toBe('OK');
  });
});

describe.each(PLATFORMS)('nestjs-cls on %s', (platform) => {
  @Controller()
  class Tenants {
    constructor(@Inject(ClsService) private readonly cls: ClsService) {}
    @Tool(Get('tenant')) route() {
      return this.service();
    }
    @Tool() async service() {
      await sleep(3);
      return this.cls.get('tenant') ?? 'nobody';
    }
  }
  const fromRequest = (cls: ClsService, request: any) => cls.set('tenant', request.headers['x-tenant']);
  const fromContext = (cls: ClsService, context: any) =>
    fromRequest(cls, context.switchToHttp().getRequest());

  async function expectOwnTenants(spec: object) {
    const { call } = await startApp({ platform, controllers: [Tenants], ...spec });
    const tenants = Array.from({ length: 40 }, (_, at) => `tenant-${at}`);
    for (const name of ['route', 'service']) {
      const answers = tenants.map((tenant) => call(name, {}, { headers: { 'x-tenant': tenant } }));
      expect((await Promise.all(answers)).map(({ text }) => text)).toEqual(tenants);
      expect((await call(name)).text).toBe('nobody');
    }
  }

  const SETUPS = {
    middleware: { mount: true, setup: fromRequest },
    guard: { mount: true, setup: fromContext },
    interceptor: { mount: true, setup: fromContext },
  };
  const cases = Object.entries(SETUPS).flatMap(([kind, options]) => [
    [kind, 'no', options, undefined] as const,
    [kind, 'its own', options, async () => ({ user: { id: 1 } })] as const,
  ]);

  test.each(cases)(
    'mounted as %s, at an endpoint with %s authentication, keeps callers apart',
    (kind, _auth, options, auth) =>
      expectOwnTenants({ imports: [ClsModule.forRoot({ global: true, [kind]: options })], mcp: { auth } }),
  );

  test("keeps what the endpoint's guard stored", async () => {
    @Injectable()
    class KeyGuard {
      constructor(@Inject(ClsService) private readonly cls: ClsService) {}
      async canActivate(context: any) {
        fromContext(this.cls, context);
        return true;
      }
    }
    await expectOwnTenants({
      imports: [ClsModule.forRoot({ global: true, middleware: { mount: true } })],
      mcp: { auth: { guards: [KeyGuard] } },
    });
  });
});

// nestjs-pino keeps one logger for the whole process, so both platforms write here.
const lines: any[] = [];

describe.each(PLATFORMS)('nestjs-pino on %s', (platform) => {
  test("ties a method's lines to its request, and logs how each request ended", async () => {
    @Controller()
    class Logged {
      constructor(@Inject(PinoLogger) private readonly logger: PinoLogger) {}
      @Tool(Get('cars/:id')) route() {
        this.logger.info('in route');
      }
      @Tool() service() {
        this.logger.info('in service');
      }
    }
    const stream = { write: (line: string) => void lines.push(JSON.parse(line)) };
    const { call } = await startApp({
      platform,
      imports: [LoggerModule.forRoot({ pinoHttp: [{}, stream] })],
      controllers: [Logged],
    });
    lines.length = 0;
    await call('route', { id: 1 });
    await call('service');
    await until(() => lines.length >= 5);
    expect(
      lines
        .map(({ msg, req, res }) => `${msg}: ${req.method} ${req.url} ${res?.statusCode ?? ''}`.trim())
        .sort(),
    ).toEqual([
      'in route: GET /cars/1',
      'in service: POST /mcp',
      'request completed: GET /cars/1 200',
      'request completed: POST /mcp 200',
      'request completed: POST /mcp 200',
    ]);
  });
});

describe.each(PLATFORMS)('CacheInterceptor on %s', (platform) => {
  let runs = 0;
  @Controller()
  class Cached {
    @Tool(Get('cars/:id')) car(@Param('id') id: string, @Query('tags') tags?: string[]) {
      return { car: id, tags, run: ++runs };
    }
    @Tool(Get('vans/:id')) van(@Param('id') id: string) {
      return { van: id, run: ++runs };
    }
    @Tool() service(@McpArg('id') id: string) {
      return { service: id, run: ++runs };
    }
  }
  @UseInterceptors(CacheInterceptor)
  @Controller()
  class CachedByClass extends Cached {}

  const SPECS = {
    'a controller': { controllers: [CachedByClass] },
    'the app': {
      controllers: [Cached],
      providers: [{ provide: APP_INTERCEPTOR, useClass: CacheInterceptor }],
    },
  };

  test.each(Object.entries(SPECS))(
    'on %s never gives one call the answer of another',
    async (_place, spec) => {
      const { call, http } = await startApp({
        platform,
        imports: [CacheModule.register({ ttl: 60_000 })],
        ...spec,
      });
      runs = 0;
      const calls: [string, object, object][] = [
        ['car', { id: 1 }, { car: '1' }],
        ['van', { id: 1 }, { van: '1' }],
        ['car', { id: 2 }, { car: '2' }],
        ['car', { id: 1, tags: ['a'] }, { car: '1', tags: ['a'] }],
        ['car', { id: 1, tags: [] }, { car: '1', tags: [] }],
        ['service', { id: '1' }, { service: '1' }],
        ['service', { id: '2' }, { service: '2' }],
      ];
      for (const [at, [name, args, answer]] of calls.entries())
        expect((await call(name, args)).data).toEqual({ ...answer, run: at + 1 });

      expect((await call('car', { id: 1 })).data.run).toBe(1);
      expect((await http('/vans/1')).body.run).toBe(2);
      expect((await call('car', { id: 1, tgas: ['a'] })).text).toMatch(/^INVALID_ARGUMENTS/);
    },
  );
});
