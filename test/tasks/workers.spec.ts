import {
  Body,
  Param,
  ParseFilePipe,
  ParseIntPipe,
  Post,
  Query,
  UploadedFile,
  UseInterceptors,
  ValidationPipe,
  Controller,
  Get,
  Injectable,
  Module,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FileInterceptor } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Throttle, ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { AsyncLocalStorage } from 'node:async_hooks';
import { Type } from 'class-transformer';
import { IsInt, IsString, Min, MinLength } from 'class-validator';
import { McpContext, McpCtx, McpModule, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { bullmqRunner } from 'nestjs-mcp-tools/bullmq';
import {
  actAs,
  apiKey,
  appToken,
  authenticate,
  globalGuards,
  JwtStrategy,
  loadUser,
  LOGINS,
  requestOf,
  TokenLogin,
} from '../protection/support/logins.js';
import { closeApps, startApp } from '../support/app.js';
import { describeWithRedis } from '../support/redis-server.js';
import { exportsApp, TOOLS } from './exports-app.js';
import { taskClient, textOf, useRedis } from './support.js';

const WORKERS = {
  'an application context': (module: any, options: object) =>
    NestFactory.createApplicationContext(module, options),
  'a Fastify app that never listens': async (module: any, options: object) =>
    (await NestFactory.create(module, new FastifyAdapter(), options)).init(),
};

@Injectable()
class Reports {
  @McpTool({ description: 'Says who asked.', task: true })
  @Throttle({ default: { limit: 1, ttl: 60_000 } })
  report(@McpCtx() { user }: McpContext) {
    return user.id;
  }
}

describeWithRedis('a worker', () => {
  const redis = useRedis();
  const workers: { close(): Promise<void> }[] = [];
  afterEach(() => Promise.all(workers.splice(0).map((worker) => worker.close())));

  /** A server that only queues, and a way to start its worker later. */
  async function queueing(setup?: (app: any) => unknown) {
    const { seen, userOf, Login, inTransaction, ...parts } = exportsApp();
    const { options, runner } = redis.shared();
    const mcp = { ...options, auth: { authenticate, actAs } };
    const configure = (consumer: any) => consumer.apply(inTransaction(true)).forRoutes('*');
    const providers = [...parts.providers, ...globalGuards(Login)];
    const startServer = () =>
      startApp({ ...parts, providers, configure, setup, mcp: { ...mcp, taskRunner: runner(userOf, 0) } });
    const errors: string[] = [];

    async function startWorker(create = WORKERS['an application context'] as Function, load = userOf) {
      @Module({ ...parts, providers, imports: [McpModule.forRoot({ ...mcp, taskRunner: runner(load, 1) })] })
      class WorkerModule {
        configure = configure;
      }
      const logger = { log() {}, warn() {}, error: (text: string) => errors.push(text) };
      workers.push(await create(WorkerModule, { logger, abortOnError: false }));
    }
    return { seen, errors, startServer, startWorker, server: await startServer() };
  }

  it.each(Object.entries(WORKERS))(
    'is %s, and runs what was queued before a restart',
    async (_kind, create) => {
      const { seen, server, startServer, startWorker } = await queueing();
      const headers = { ...apiKey('admin'), 'x-tenant-id': 'west', 'accept-language': 'de' };
      const before = taskClient(server, headers);
      const ids = [await before.start(...TOOLS[0]), await before.start(...TOOLS[1])];
      const dropped = await before.start('by_service');
      await before.rpc('cancel', dropped);
      await closeApps();
      const after = taskClient(await startServer(), headers);
      expect((await after.rpc('get', ids[0]!)).result).toMatchObject({ status: 'working' });

      await startWorker(create);
      for (const id of ids) expect((await after.waitFor(id)).result.structuredContent.by).toBe('admin');
      await after.run('by_service');
      expect((await after.waitFor(dropped)).status).toBe('cancelled');
      expect(seen.committed).toHaveLength(3);
      for (const { request } of seen.runs) {
        expect(request.ip).toBe('127.0.0.1');
        expect(request.headers).toMatchObject({ 'x-tenant-id': 'west', 'accept-language': 'de' });
        expect(request.headers).not.toHaveProperty('x-api-key');
      }
    },
  );

  it.each([
    ['has lost the role', { role: 'member' }, /^PERMISSION_DENIED/],
    ['has lost the permission', { permissions: ['read'] }, /lacks required scope: write/],
    ['is gone', null, /^PERMISSION_DENIED: The user no longer exists/],
    ["is another tenant's", { tenant: 'south' }, /^INTERNAL_ERROR: The worker cannot run this task/],
  ])('runs no task whose user %s', async (_change, change, answer) => {
    const { seen, server, startWorker } = await queueing();
    const admin = taskClient(server, apiKey('admin'));
    const ids = [await admin.start(...TOOLS[0]), await admin.start(...TOOLS[1])];
    seen.users.admin = change;
    await startWorker();
    // The worker takes one task at a time, in order.
    await taskClient(server, apiKey('outsider')).run('by_service');
    seen.users.admin = {};
    for (const id of ids) expect(textOf(await admin.waitFor(id))).toMatch(answer);
    expect(seen.committed).toEqual(['export of outsider']);
  });

  class HideFields {
    intercept = (_context: any, next: any) => next.handle();
  }
  const tenants = new AsyncLocalStorage();
  const withTenant = ({ headers }: any, _response: unknown, next: () => void) =>
    tenants.run(headers.host, next);

  it.each([
    ['HideFields', (app: any) => app.useGlobalInterceptors(new HideFields())],
    ['middleware withTenant', (app: any) => app.use(withTenant)],
  ])("runs no task without the %s that the server's main.ts adds", async (name, setup) => {
    const { seen, errors, server, startWorker } = await queueing(setup);
    await startWorker();
    expect((await taskClient(server, apiKey('admin')).run('by_service')).status).toBe('failed');
    expect(errors.join()).toContain(name);
    expect(seen.runs).toEqual([]);
  });

  it("ends a task with an error where an interceptor refuses the worker's request with 401", async () => {
    const { options, runner } = redis.shared();
    const refusing = { intercept: () => Promise.reject(new UnauthorizedException()) };
    const mcp = { ...options, auth: authenticate, taskRunner: runner(loadUser) };
    const app = await startApp({
      providers: [Reports],
      mcp,
      setup: (app) => app.useGlobalInterceptors(refusing),
    });
    expect(textOf(await taskClient(app, apiKey('admin')).run('report'))).toMatch(
      /^UNAUTHORIZED: .*did not run/,
    );
  });

  it('takes the query and the upload of a route with interceptors, and validates both', async () => {
    class PageDto {
      @Type(() => Number) @IsInt() @Min(1) page!: number;
    }
    class SheetDto {
      @IsString() @MinLength(2) sheet!: string;
    }
    @Controller()
    class Imports {
      @Post('imports/:year')
      @UseInterceptors(FileInterceptor('file'))
      @McpTool({ description: 'Imports.', task: true })
      import(
        @Param('year', ParseIntPipe) year: number,
        @Query() { page }: PageDto,
        @Body() { sheet }: SheetDto,
        @UploadedFile(new ParseFilePipe()) file: any,
      ) {
        return { year, page, sheet, text: String(file.buffer) };
      }
    }
    const { options, runner } = redis.shared();
    const mcp = { ...options, auth: { authenticate, actAs }, taskRunner: runner(loadUser) };
    const setup = (app: any) => app.useGlobalPipes(new ValidationPipe({ transform: true }));
    const admin = taskClient(await startApp({ controllers: [Imports], mcp, setup }), apiKey('admin'));
    const fields = { year: 2026, page: 2, sheet: 'cars' };
    const args = { ...fields, file: { name: 'a.csv', text: 'a,b' } };
    expect((await admin.run('import', args)).result.structuredContent).toEqual({ ...fields, text: 'a,b' });
    expect((await admin.call('import', { ...args, page: 0 })).text).toMatch(/^INVALID_ARGUMENTS/);
    expect(textOf(await admin.run('import', { ...args, sheet: 'c' }))).toMatch(/^INVALID_ARGUMENTS/);
  });

  it.each(LOGINS)(
    'runs a service tool behind $login without actAs, and counts it once',
    async ({ Login }) => {
      const { options, runner } = redis.shared();
      const auth = Login === TokenLogin ? { loginOnly: [Login] } : undefined;
      const app = await startApp({
        imports: [ThrottlerModule.forRoot([{ limit: 10_000, ttl: 60_000 }])],
        providers: [Reports, JwtStrategy, ...globalGuards(Login, ThrottlerGuard)],
        mcp: { ...options, auth, taskRunner: runner(loadUser) },
      });
      const member = taskClient(app, appToken('member'));
      expect(textOf(await member.run('report'))).toBe('member');
      expect((await member.call('report')).text).toMatch(/^TOO_MANY_REQUESTS/);
    },
  );

  it('skips no hand-written login, unless it is marked', async () => {
    class ActiveLogin extends TokenLogin {
      override async canActivate(context: any) {
        return (await super.canActivate(context)) && !requestOf(context).user.suspended;
      }
    }
    const start = (auth?: object, providers: any[] = globalGuards(ActiveLogin)) => {
      const { options, runner } = redis.shared();
      const taskRunner = runner(loadUser);
      return startApp({ providers: [Reports, ...providers], mcp: { ...options, auth, taskRunner } });
    };
    const refusal = /Reports\.report.*ActiveLogin needs a credential.*actAs.*loginOnly/;
    await expect(start()).rejects.toThrow(refusal);
    await expect(start({ guards: [ActiveLogin] }, [])).rejects.toThrow(refusal);
    for (const fix of [{ actAs }, { loginOnly: [ActiveLogin] }]) {
      const app = await start({ guards: [ActiveLogin], ...fix });
      expect(textOf(await taskClient(app, appToken('member')).run('report'))).toBe('member');
    }
    const app = await start({ loginOnly: [ActiveLogin] });
    expect(textOf(await taskClient(app, appToken('member')).run('report'))).toBe('member');
  });

  it('gives no task that might never end, where the queue and then the store fail', async () => {
    const { options, runner } = redis.shared();
    const real = runner(loadUser, 0);
    let isDown = false;
    const store = new Proxy(options.store, {
      get: (held, name) => (isDown ? () => Promise.reject(new Error('Down.')) : Reflect.get(held, name)),
    });
    const add = () => ((isDown = true), Promise.reject(new Error('Down.')));
    const open = (host: any) => Object.assign(real.open(host), { add });
    const taskRunner = Object.create(real, { open: { value: open } });
    const app = await startApp({
      providers: [Reports],
      mcp: { ...options, store, auth: { authenticate }, taskRunner },
    });
    expect((await taskClient(app, apiKey('member')).call('report')).text).toMatch(/^OUTCOME_UNKNOWN/);
    isDown = false;
  });

  it('fails the boot where it could not run a guard, or read the store', async () => {
    @Controller()
    class Routes {
      @Get('export')
      @McpTool({ description: 'Exports.', task: true })
      export() {}
    }
    @UseGuards(TokenLogin)
    class Guarded extends Reports {}
    const { options, runner } = redis.shared();
    const mcp = { ...options, auth: { authenticate }, taskRunner: runner(loadUser) };
    await expect(startApp({ controllers: [Routes], mcp })).rejects.toThrow(/Routes\.export.*auth\.actAs/);
    await expect(startApp({ providers: [Guarded], mcp })).rejects.toThrow(
      /Guarded\.report.*TokenLogin.*auth\.actAs/,
    );
    await expect(startApp({ providers: [Reports], mcp: { ...mcp, store: memoryStore() } })).rejects.toThrow(
      /redisStore/,
    );
    class TenantLogin extends TokenLogin {
      override async canActivate(context: any) {
        const request = requestOf(context);
        await super.canActivate(context);
        request.ctx = { tenant: request.user.tenant };
        return true;
      }
    }
    await expect(
      startApp({ providers: [Reports], mcp: { ...mcp, auth: { guards: [TenantLogin], actAs } } }),
    ).rejects.toThrow(/TenantLogin sets up more than the user/);
    expect(() => bullmqRunner({ connection: {} } as never)).toThrow(/userOf/);
    expect(() => runner(loadUser, Number('many'))).toThrow(/concurrency/);
  });
});
