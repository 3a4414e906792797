import { Controller, Get, Header, HttpCode, Injectable, Query, SetMetadata } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiOperation, ApiTags } from '@nestjs/swagger';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { rateLimit } from 'express-rate-limit';
import { McpArg, McpPermissions } from 'nestjs-mcp-tools';
import { Tool } from '../existing-app/support.js';
import { type AppSpec, closeApps, PLATFORMS, startApp } from '../support/app.js';
import {
  apiKey,
  appToken,
  authenticate,
  globalGuards,
  Public,
  requestOf,
  TokenLogin,
} from './support/logins.js';
import { KINDS, refuse, verdict, verdictOf } from './support/verdicts.js';

const [common, core] = [require('@nestjs/common'), require('@nestjs/core')];
const reflectNow = () => Reflect.ownKeys(Reflect).map((key) => [key, Reflect.get(Reflect, key)]);
const reflectAtLoad = reflectNow();

afterEach(closeApps);

const SYMBOL = Symbol('role');
const Role = Reflector.createDecorator<string>();

/** Each place where a decorator may keep a role, and how a guard reads it back. */
const DECORATORS: [string, { method?: any; class?: any }, (context: any) => unknown][] = [
  ['a method', { method: SetMetadata('role', 'admin') }, (c) => Reflect.getMetadata('role', c.getHandler())],
  ['a class', { class: SetMetadata('role', 'admin') }, (c) => Reflect.getMetadata('role', c.getClass())],
  ['a symbol', { method: SetMetadata(SYMBOL, 'admin') }, (c) => Reflect.getMetadata(SYMBOL, c.getHandler())],
  ['createDecorator', { method: Role('admin') }, (c) => new Reflector().get(Role, c.getHandler())],
  [
    "a key like Nest's own",
    { method: SetMetadata('__roles__', 'admin') },
    (c) => Reflect.getMetadata('__roles__', c.getHandler()),
  ],
  [
    "the prototype, under the method's name",
    { method: Reflect.metadata('role', 'admin') },
    (c) => Reflect.getMetadata('role', c.getClass().prototype, c.getHandler().name),
  ],
  [
    "the class, under the method's name",
    {
      method: (target: any, key: string) => Reflect.defineMetadata('role', 'admin', target.constructor, key),
    },
    (c) => Reflect.getMetadata('role', c.getClass(), c.getHandler().name),
  ],
];

describe.each(PLATFORMS)('auth.guards on %s', (platform) => {
  test.each(DECORATORS)(
    'one that returns early at the endpoint enforces a role kept on %s, from the first call',
    async (_where, { method: OnMethod = () => {}, class: OnClass = () => {} }, read) => {
      @Injectable()
      class OrgRoles {
        canActivate(context: any) {
          const { query, user } = requestOf(context);
          return !query.orgId || (read(context) ?? user.role) === user.role;
        }
      }
      @Controller()
      @OnClass
      class Base {
        @Tool(Get('org')) @OnMethod route(@Query('orgId') _orgId: string) {}
        @Tool() @OnMethod service(@McpArg('orgId') _orgId: string) {}
      }
      @Controller()
      class Inheriting extends Base {}

      for (const controller of [Base, Inheriting]) {
        const mcp = { auth: { guards: [TokenLogin, OrgRoles] } };
        const { call } = await startApp({ platform, controllers: [controller], mcp });
        for (const name of KINDS) {
          const as = (id: string) => verdict(call(name, { orgId: 'north' }, { headers: appToken(id) }));
          expect([await as('member'), await as('admin')]).toEqual(['PERMISSION_DENIED', 'OK']);
        }
      }
    },
  );

  test("they do not judge a service method again for the compiler's, Nest's, Swagger's or our metadata", async () => {
    const judged: string[] = [];
    @Injectable()
    class Watching extends TokenLogin {
      override canActivate(context: any) {
        judged.push(context.getHandler().name);
        return super.canActivate(context);
      }
    }
    @Injectable()
    @ApiTags('notes')
    class Notes {
      @Tool()
      @ApiOperation({ summary: 'Read' })
      @McpPermissions('read')
      @HttpCode(200)
      @Header('x-a', 'b')
      plain(@McpArg('id', { optional: true }) _id: string) {}

      @Tool() @SetMetadata('audited', true) marked() {}
    }
    const { call } = await startApp({ platform, providers: [Notes], mcp: { auth: { guards: [Watching] } } });
    for (const name of ['plain', 'marked'])
      expect(await verdict(call(name, {}, { headers: appToken('admin') }))).toBe('OK');
    expect(judged.filter((name) => name === 'plain' || name === 'marked')).toEqual(['marked']);
  });

  test('@Public() on a method does not get a stranger past them', async () => {
    @Controller()
    @Public()
    class Open {
      @Tool(Get('open')) route() {}
      @Tool() service() {}
    }
    const { call } = await startApp({
      platform,
      controllers: [Open],
      mcp: { auth: { guards: [TokenLogin] } },
    });
    for (const name of KINDS) expect(await verdict(call(name))).toBe('UNAUTHORIZED');
  });

  @Controller()
  class Plain {
    @Tool(Get('plain')) route() {}
    @Tool() service() {}
  }

  test.each([
    ['a value', SetMetadata('role', 'admin')],
    ['a flag', SetMetadata('adminOnly', true)],
  ])('a global guard enforces %s in endpointDecorators on calls too', async (_what, AdminOnly) => {
    @Injectable()
    class Admins {
      canActivate(context: any) {
        const isDemanded = ['role', 'adminOnly'].some((key) =>
          Reflect.hasMetadata(key, context.getHandler()),
        );
        return !isDemanded || requestOf(context).user.role === 'admin';
      }
    }
    const { call, rpc } = await startApp({
      platform,
      controllers: [Plain],
      imports: [ThrottlerModule.forRoot([{ limit: 1, ttl: 600_000 }])],
      providers: globalGuards(TokenLogin, Admins, ThrottlerGuard),
      mcp: { endpointDecorators: [AdminOnly] },
    });
    expect(await verdict(rpc('tools/list', {}, { headers: appToken('member') }))).toBe('PERMISSION_DENIED');
    for (const name of KINDS) {
      expect(await verdict(call(name, {}, { headers: appToken('member') }))).toBe('PERMISSION_DENIED');
      expect(await verdict(call(name, {}, { headers: appToken('admin') }))).toBe('OK');
    }
  });

  test('two copies of the library leave Reflect untouched', async () => {
    for (let copy = 0; copy < 2; copy++) {
      let McpModule: any;
      jest.isolateModules(() => {
        // The copies share Nest, as they do where a package brings its own version of this library.
        jest.doMock('reflect-metadata', () => ({}));
        jest.doMock('@nestjs/common', () => common);
        jest.doMock('@nestjs/core', () => core);
        ({ McpModule } = require('nestjs-mcp-tools'));
      });
      const imports = [McpModule.forRoot({ auth: { guards: [new TokenLogin()] } })];
      const { rpc } = await startApp({ platform, imports, mcp: false });
      expect(await verdict(rpc('tools/list', {}, { headers: appToken('admin') }))).toBe('OK');
    }
    expect(reflectNow()).toEqual(reflectAtLoad);
  });

  @Injectable()
  class KeyGuard {
    canActivate(context: any) {
      return Boolean((requestOf(context).user = authenticate(requestOf(context))?.user));
    }
  }

  const throttler = (): AppSpec => ({
    imports: [ThrottlerModule.forRoot([{ limit: 5, ttl: 600_000 }])],
    providers: globalGuards(ThrottlerGuard),
  });
  const limiter = (): AppSpec => ({
    setup: (app) =>
      app.use(
        rateLimit({
          limit: 5,
          windowMs: 600_000,
          validate: false,
          keyGenerator: () => 'everyone',
          handler: (_request, response) => refuse(response, 429),
        }),
      ),
  });

  describe.each([
    ['a guard', { guards: [KeyGuard] }],
    ['a function', { authenticate }],
  ])('where %s checks keys', (_what, auth) => {
    test.each([
      ['a global throttler', throttler],
      ['express-rate-limit', limiter],
    ])('past the limit of %s, right and wrong keys get the same answer', async (_limit, limited) => {
      for (const name of [...KINDS, 'unknown', undefined]) {
        const { call, rpc } = await startApp({ platform, controllers: [Plain], mcp: { auth }, ...limited() });
        const send = async (id: string) => {
          const sending = { headers: apiKey(id) };
          const answer = await (name ? call(name, {}, sending) : rpc('tools/list', {}, sending));
          // The seconds to wait may differ.
          return {
            name,
            status: answer.status,
            verdict: verdictOf(answer),
            raw: answer.raw.replace(/\d+ seconds/, ''),
          };
        };
        const verdicts = [];
        for (let guess = 0; guess < 7; guess++) verdicts.push((await send(`guess-${guess}`)).verdict);
        expect(verdicts).toEqual([...Array(5).fill('UNAUTHORIZED'), ...Array(2).fill('TOO_MANY_REQUESTS')]);
        expect(await send('admin')).toEqual(await send('wrong'));
      }
    });

    test.each(KINDS)("a global throttler gives a %s's caller the whole quota", async (name) => {
      const { call } = await startApp({ platform, controllers: [Plain], mcp: { auth }, ...throttler() });
      const verdicts = [];
      for (let sent = 0; sent < 6; sent++)
        verdicts.push(await verdict(call(name, {}, { headers: apiKey('admin') })));
      expect(verdicts).toEqual([...Array(5).fill('OK'), 'TOO_MANY_REQUESTS']);
    });
  });
});
