import { Agent } from 'node:http';
import {
  Body,
  Controller,
  ForbiddenException,
  Get,
  HostParam,
  Injectable,
  Param,
  Patch,
  Post,
  Query,
  Req,
  RequestMethod,
  UseGuards,
} from '@nestjs/common';
import { RouteConstraints } from '@nestjs/platform-fastify';
import { IsOptional, IsString } from 'class-validator';
import { AsyncLocalStorage } from 'node:async_hooks';
import { memoryStore } from 'nestjs-mcp-tools';
import { type AppSpec, closeApps, PLATFORMS, sleep, startApp, until } from '../../support/app.js';
import { guardOf, json, rawCall, Tool } from '../support.js';

afterEach(closeApps);

class ReportDto {
  @IsOptional() @IsString() title?: string;
  @IsOptional() @IsString() salary?: string;
}

let runs = 0;
beforeEach(() => void (runs = 0));

@Controller('admin')
class Admin {
  @Tool(Get('reports/:id'))
  report(@Param('id') id: string) {
    runs++;
    return { title: `Report ${id}`, salary: 'high' };
  }

  @Tool(Get('typed'), { output: ReportDto })
  typed() {
    return { title: 'Typed' };
  }

  @Tool(Patch('reports'))
  save(@Body() body: ReportDto) {
    runs++;
    return body;
  }
}

const isAdmin = (request: any) => request.headers['x-role'] === 'admin';
const asAdmin = { headers: { 'x-role': 'admin' } };

function writesRefusal(request: any, response: any, next: () => void) {
  if (isAdmin(request)) return next();
  response.statusCode = 403;
  response.end('Admins only.');
}

@Injectable()
class ThrowsRefusal {
  async use(request: any, _response: any, next: () => void) {
    await sleep(1);
    if (!isAdmin(request)) throw new ForbiddenException('Admins only.');
    next();
  }
}

const fastifyOf = (app: any) => app.getHttpAdapter().getInstance();
const hook = (name: string): AppSpec => ({
  setup: (app) =>
    fastifyOf(app).addHook(name, async (request: any, reply: any) => {
      if (request.url.startsWith('/admin') && !isAdmin(request))
        return reply.code(403).send({ message: 'Admins only.' });
    }),
});

const BARRIERS: Record<string, AppSpec> = {
  'middleware for a controller': { configure: (consumer) => consumer.apply(ThrowsRefusal).forRoutes(Admin) },
  'middleware for a path and verb': {
    configure: (consumer) =>
      consumer.apply(writesRefusal).forRoutes({ path: 'admin/reports/:id', method: RequestMethod.GET }),
  },
  'wildcard middleware that excludes the endpoint': {
    configure: (consumer) => consumer.apply(ThrowsRefusal).exclude('mcp').forRoutes('{*path}'),
  },
  'app.use on a prefix': { setup: (app) => void app.use('/admin', writesRefusal) },
};
const BY_PLATFORM: Record<string, Record<string, AppSpec>> = {
  express: BARRIERS,
  fastify: {
    ...BARRIERS,
    onRequest: hook('onRequest'),
    preValidation: hook('preValidation'),
    preHandler: hook('preHandler'),
  },
};

describe.each(PLATFORMS)('on %s', (platform) => {
  const start = (spec: AppSpec = {}) => startApp({ platform, controllers: [Admin], ...spec });

  test.each(Object.keys(BY_PLATFORM[platform]))('%s refuses a call as it refuses the route', async (name) => {
    const { call, http } = await start(BY_PLATFORM[platform][name]);
    expect((await http('/admin/reports/1')).status).toBe(403);
    expect((await call('report', { id: 1 })).text).toBe('PERMISSION_DENIED: Admins only.');
    expect(runs).toBe(0);
    expect((await call('report', { id: 1 }, asAdmin)).data.title).toBe('Report 1');
  });

  test("a barrier on the endpoint refuses a call, though its code reads like a hook of Nest's adapter", async () => {
    class Barrier {
      mount(app: any) {
        const barrier = (request: any, response: any, next: any) =>
          this.onRequestHook(request, response, next);
        if (platform === 'fastify') fastifyOf(app).addHook('onRequest', barrier);
        else app.use(barrier);
      }
      onRequestHook(request: any, response: any, next: () => void) {
        if (request.url === '/mcp') writesRefusal(request, response.raw ?? response, next);
        else next();
      }
    }
    const { call } = await start({ setup: (app) => new Barrier().mount(app) });
    expect([(await call('report', { id: 1 })).status, runs]).toEqual([403, 0]);
    expect((await call('report', { id: 1 }, asAdmin)).data.title).toBe('Report 1');
  });

  test('middleware that matches both URLs runs for both, and sees how each ended', async () => {
    const log: string[] = [];
    const logger = (request: any, response: any, next: () => void) => {
      response.on('finish', () =>
        log.push(`${request.method} ${request.originalUrl} ${response.statusCode} ${request.mcp?.tool}`),
      );
      next();
    };
    const { call } = await start({ setup: (app) => void app.use(logger) });
    await call('report', { id: 1 });
    await call('save', { title: 5, bogus: true });
    await until(() => log.length === 4);
    expect(log.sort()).toEqual([
      'GET /admin/reports/1 200 report',
      'PATCH /admin/reports 400 save',
      'POST /mcp 200 undefined',
      'POST /mcp 200 undefined',
    ]);
  });

  test.each([
    [401, 401, undefined],
    [302, 200, 'PERMISSION_DENIED: The app answered with status 302 before the method could run.'],
    [200, 200, 'PERMISSION_DENIED: The app answered with status 200 before the method could run.'],
  ])('middleware that answers %i by itself gives no result', async (statusCode, status, text) => {
    const answers = (_request: any, response: any) => Object.assign(response, { statusCode }).end('Sign in.');
    const { call } = await start({ setup: (app) => void app.use('/admin', answers) });
    expect(await call('report', { id: 1 })).toMatchObject({ status, text });
  });

  test("the method runs in the async context of the route's middleware", async () => {
    const storage = new AsyncLocalStorage<string>();
    @Controller()
    class Where {
      @Tool(Post('where/:id')) async where(@Body('note') _note: string) {
        await sleep(2);
        return storage.getStore();
      }
    }
    const enter = (request: any, _response: any, next: () => void) => storage.run(request.originalUrl, next);
    const { call, http } = await start({
      controllers: [Where],
      configure: (consumer) => consumer.apply(enter).forRoutes('{*path}'),
    });
    expect((await http('/where/1', json('POST', {}))).raw).toBe('/where/1');
    const answers = await Promise.all([1, 2, 3].map((id) => call('where', { id })));
    expect(answers.map(({ text }) => text)).toEqual(['/where/1', '/where/2', '/where/3']);
  });

  test("the controller's host must be the caller's", async () => {
    @Controller({ host: ':tenant.example.test' })
    class Hosted {
      @Tool(Get('tenant')) tenant(@HostParam('tenant') tenant: string) {
        return tenant;
      }
    }
    const { url, call } = await start({ controllers: [Hosted] });
    const { content } = await rawCall(url, 'tenant', {}, { headers: { host: 'acme.example.test' } }).result;
    expect(content[0].text).toBe('acme');
    // On Fastify, Nest 11 answers another host with a 500.
    expect((await call('tenant')).text).toMatch(/^(NOT_FOUND|INTERNAL_ERROR)/);
  });

  test("the route keeps its own limit on a body's size", async () => {
    const { call } = await start();
    expect((await call('save', { title: 'é😀'.repeat(10_000) })).data.title).toHaveLength(30_000);
    expect((await call('save', { title: 'a'.repeat(2_000_000) })).text).toMatch(/^PAYLOAD_TOO_LARGE/);
    expect(runs).toBe(1);
  });

  test('one keep-alive socket carries calls of every outcome, and gathers no listeners', async () => {
    const { app, url } = await start(BARRIERS['app.use on a prefix']);
    const sockets: any[] = [];
    app.getHttpServer().on('connection', (socket: any) => sockets.push(socket));
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    const round = async () => {
      const send = async (name: string, args: object, sending = asAdmin) =>
        (await rawCall(url, name, args, { agent, ...sending }).result).isError ?? false;
      const errors = [
        await send('report', { id: 1 }),
        await send('save', { title: 'a' }),
        await send('save', { title: 'a' }, { headers: { 'x-role': 'viewer' } }),
        await send('save', { title: 'a'.repeat(1_500_000) }),
      ];
      expect(errors).toEqual([false, false, true, true]);
      await sleep(5);
      return sockets[0].eventNames().map((name: string) => sockets[0].listenerCount(name));
    };
    const listeners = await round();
    for (let at = 0; at < 5; at++) expect(await round()).toEqual(listeners);
    expect(sockets).toHaveLength(1);
    agent.destroy();
  });

  test('a caller who leaves during authentication never has the method run without its body', async () => {
    const outcomes: string[] = [];
    let leave: (() => void) | undefined;
    const auth = async (request: any) => {
      if (leave) {
        leave();
        await until(() => request.socket.destroyed);
      }
      return { user: { id: 1 } };
    };
    @Controller()
    class Keyed {
      @Tool(Patch('keyed'), { idempotencyKey: true }) save(@Body() body: ReportDto) {
        runs++;
        return body;
      }
    }
    const mcp = { auth, store: memoryStore(), onCall: ({ outcome }: any) => outcomes.push(outcome) };
    const { url, call } = await start({ controllers: [Keyed], mcp });
    const args = { title: 'New', idempotencyKey: 'k' };
    const { request, result } = rawCall(url, 'save', args);
    leave = () => request.destroy();
    await expect(result).rejects.toThrow('socket hang up');
    await until(() => outcomes.length === 1);
    leave = undefined;
    expect((await call('save', args)).data).toEqual({ title: 'New' });
    expect(runs).toBe(1);
  });

  test('only the library can mark a request as a tool call', async () => {
    @Controller()
    class Marked {
      @Tool(Get('marked'))
      @UseGuards(guardOf((request) => request.mcp?.source === 'mcp'))
      marked(@Req() request: any) {
        return request.headers;
      }
    }
    const { call, http } = await start({ controllers: [Marked] });
    const { data: headers } = await call('marked');
    expect((await http('/marked', { headers })).status).toBe(403);
  });

  test('CSRF checks refuse a call until they are told to pass it, and still refuse the route', async () => {
    class CsrfGuard {
      canActivate = () => false;
    }
    const csrf = (request: any, response: any, next: () => void) =>
      request.originalUrl === '/mcp' || 'mcp' in request ? next() : writesRefusal(request, response, next);
    const setup = (app: any) => void app.use(csrf).useGlobalGuards(new CsrfGuard());
    const authenticate = () => ({ user: { id: 1 } });
    const strict = await start({ setup, mcp: { auth: { authenticate } } });
    expect((await strict.call('save', {})).text).toBe('PERMISSION_DENIED: Forbidden resource');

    const { call, http } = await start({
      setup,
      mcp: { auth: { authenticate, replaces: [CsrfGuard], loginOnly: [CsrfGuard] } },
    });
    expect((await call('save', { title: 'New' })).data).toEqual({ title: 'New' });
    expect((await http('/admin/reports', json('PATCH', {}))).raw).toBe('Admins only.');
    expect((await call('save', {}, { headers: { origin: 'https://elsewhere.example' } })).status).toBe(403);
  });

  test('what the app strips from a response stays hidden, and its wrapper is taken off a declared output', async () => {
    const rewrite = ({ salary: _salary, ...rest }: any) => ({ data: rest });
    const setups = {
      express: (app: any) =>
        void app.use('/admin', (_request: any, response: any, next: () => void) => {
          const send = response.json.bind(response);
          response.json = (body: any) => send(rewrite(body));
          next();
        }),
      fastify: (app: any) =>
        void fastifyOf(app).addHook('onSend', async (request: any, _reply: any, payload: string) =>
          request.url.startsWith('/admin') ? JSON.stringify(rewrite(JSON.parse(payload))) : payload,
        ),
    };
    const { call, http } = await start({ setup: setups[platform] });
    expect((await http('/admin/reports/1')).body).toEqual({ data: { title: 'Report 1' } });
    expect((await call('report', { id: 1 })).data).toEqual({ data: { title: 'Report 1' } });
    expect((await call('typed')).data).toEqual({ title: 'Typed' });
  });
});

test("on express, a barrier on the endpoint refuses a call, though it is named like Nest's body parser", async () => {
  const jsonParser = (request: any, response: any, next: () => void) =>
    writesRefusal(request, response, next);
  const { call } = await startApp({ controllers: [Admin], setup: (app) => void app.use('/mcp', jsonParser) });
  expect([(await call('report', { id: 1 })).status, runs]).toEqual([403, 0]);
});

describe('on fastify', () => {
  const platform = 'fastify';

  test('preSerialization and onResponse hooks run once for the route', async () => {
    const ended: string[] = [];
    const { call } = await startApp({
      platform,
      controllers: [Admin],
      setup(app) {
        fastifyOf(app).addHook('preSerialization', async (_request: any, _reply: any, { title }: any) => ({
          title,
        }));
        fastifyOf(app).addHook('onResponse', async (request: any) => void ended.push(request.url));
      },
    });
    expect((await call('report', { id: 1 })).data).toEqual({ title: 'Report 1' });
    await until(() => ended.length === 2);
    expect(ended.sort()).toEqual(['/admin/reports/1', '/mcp']);
  });

  test("a decorated field that the endpoint's authentication filled reaches the route", async () => {
    @Controller()
    class Tenants {
      @Tool(Get('tenant')) tenant(@Req() request: any) {
        return request.tenant;
      }
    }
    const { call } = await startApp({
      platform,
      controllers: [Tenants],
      setup: (app) => void fastifyOf(app).decorateRequest('tenant', null),
      mcp: { auth: (request) => ({ user: { tenant: (request.tenant = 'acme') } }) },
    });
    expect((await call('tenant')).text).toBe('acme');
  });

  test('what an onSend hook of one route strips stays hidden', async () => {
    const strip = async (_request: any, _reply: any, payload: string) =>
      JSON.stringify({ title: JSON.parse(payload).title });
    const { call } = await startApp({
      platform,
      controllers: [Admin],
      setup: (app) =>
        void fastifyOf(app).addHook('onRoute', (route: any) => {
          if (route.url.startsWith('/admin')) route.onSend = strip;
        }),
    });
    expect((await call('report', { id: 1 })).data).toEqual({ title: 'Report 1' });
  });

  test('results of every kind pass an onSend hook unchanged', async () => {
    const values = { list: [1], text: '123', number: 5, flag: false, none: null, nothing: undefined };
    @Controller()
    class Kinds {
      @Tool(Get('kinds')) kind(@Query('name') name: string) {
        return (values as any)[name];
      }
    }
    const setup = (app: any) =>
      void fastifyOf(app).addHook('onSend', async (_request: any, _reply: any, payload: any) => payload);
    const { call } = await startApp({ platform, controllers: [Kinds], setup });
    const texts = await Promise.all(
      Object.keys(values).map(async (name) => (await call('kind', { name })).text),
    );
    expect(texts).toEqual(['{"items":[1]}', '123', '5', 'false', 'null', 'OK']);
  });

  test("a route's constraints are met by the caller's headers", async () => {
    @Controller()
    class Constrained {
      @Tool(Get('internal')) @RouteConstraints({ host: 'internal.example.test' }) internal() {
        return 'inside';
      }
    }
    const { url, call } = await startApp({ platform, controllers: [Constrained] });
    const { content } = await rawCall(url, 'internal', {}, { headers: { host: 'internal.example.test' } })
      .result;
    expect(content[0].text).toBe('inside');
    expect((await call('internal')).text).toMatch(/^NOT_FOUND/);
  });
});
