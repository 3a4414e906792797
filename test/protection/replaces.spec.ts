// `auth.replaces`, and an OAuth token's way past `auth.guards`, skip a login and nothing else.
import { Controller, ForbiddenException, Get, Injectable, Param, Req, UseGuards } from '@nestjs/common';
import { AuthGuard } from '@nestjs/passport';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { AsyncLocalStorage } from 'node:async_hooks';
import { ClsGuard, ClsModule } from 'nestjs-cls';
import { McpArg } from 'nestjs-mcp-tools';
import { guardOf, Tool } from '../existing-app/support.js';
import { type AppSpec, closeApps, PLATFORMS, startApp } from '../support/app.js';
import {
  apiKey,
  appToken,
  authenticate,
  globalGuards,
  hasRole,
  JwtStrategy,
  loadUser,
  LOGINS,
  oauth,
  oauthToken,
  PassportLogin,
  requestOf,
  Roles,
  RolesGuard,
  STAND_INS,
  TokenLogin,
  useIssuer,
  userOfToken,
} from './support/logins.js';
import { TENANT_STORES, type TenantStore } from './support/middleware.js';
import { bootOf, KINDS, verdict } from './support/verdicts.js';

useIssuer();
afterEach(closeApps);

@Controller()
class Reports {
  @Tool(Get('reports')) @Roles('admin') route(@Req() request: any) {
    return { id: request.user.id };
  }
  @Tool() @Roles('admin') service(@Req() request: any) {
    return { id: request.user.id };
  }
}

@Controller()
class Plain {
  @Tool(Get('plain')) route() {}
  @Tool() service() {}
}

@Injectable()
class RolesInCanActivate extends AuthGuard('jwt') {
  override async canActivate(context: any) {
    return (await super.canActivate(context)) && hasRole(context);
  }
}

@Injectable()
class RolesInHandleRequest extends AuthGuard('jwt') {
  override handleRequest(error: any, user: any, info: any, context: any) {
    if (!hasRole(context, super.handleRequest(error, user, info, context))) throw new ForbiddenException();
    return user;
  }
}

@Injectable()
class RolesInSubclass extends PassportLogin {
  override async canActivate(context: any) {
    return (await super.canActivate(context)) && hasRole(context);
  }
}

@Injectable()
class LoginAndRoles extends TokenLogin {
  override async canActivate(context: any) {
    return (await super.canActivate(context)) && hasRole(context);
  }
}

@Injectable()
class LoginAndTenant extends TokenLogin {
  override async canActivate(context: any) {
    const request = requestOf(context);
    await super.canActivate(context);
    request['tenant'] = request.user.tenant;
    return true;
  }
}

/** Refuses a request that names another tenant than the user's, in its path or in a header. */
const withOwnerCheck = (Login: typeof TokenLogin) =>
  class LoginAndOwner extends Login {
    override async canActivate(context: any) {
      await super.canActivate(context);
      const request = requestOf(context);
      const named = request.params.shop ?? request.headers['x-shop'];
      return named === undefined || named === request.user.tenant;
    }
  };
const LoginAndOwner = withOwnerCheck(TokenLogin);

const PASSPORT_GUARDS = [RolesInCanActivate, RolesInHandleRequest, RolesInSubclass];

describe.each(PLATFORMS)('on %s', (platform) => {
  async function expectOnlyAdmins(spec: AppSpec, as: (id: any) => any) {
    const providers = [JwtStrategy, ...(spec.providers ?? [])];
    const { call } = await startApp({ platform, controllers: [Reports], ...spec, providers });
    for (const name of KINDS) {
      // At once, since a guard is shared by all callers.
      const [member, admin, stranger] = await Promise.all([
        verdict(call(name, {}, { headers: await as('member') })),
        call(name, {}, { headers: await as('admin') }),
        verdict(call(name)),
      ]);
      expect([member, admin.data, stranger]).toEqual(['PERMISSION_DENIED', { id: 'admin' }, 'UNAUTHORIZED']);
    }
  }

  describe.each(STAND_INS)('for a caller with $by', ({ auth, as }) => {
    test.each(PASSPORT_GUARDS)('the rest of a replaced Passport guard runs: %p', async (Guard) => {
      const mcp = { auth: { ...auth(), replaces: [Guard] } };
      await expectOnlyAdmins({ providers: globalGuards(Guard), mcp }, as);
      @Controller()
      @UseGuards(Guard)
      class Guarded extends Reports {}
      await expectOnlyAdmins({ controllers: [Guarded], mcp }, as);
    });

    test("Passport's own guard is replaced, and REST still needs its token", async () => {
      const { call, http } = await startApp({
        platform,
        controllers: [Reports],
        providers: [JwtStrategy, ...globalGuards(AuthGuard('jwt'), RolesGuard)],
        mcp: { auth: { ...auth(), replaces: [AuthGuard('jwt')] } },
      });
      const headers = await as('admin');
      expect((await call('route', {}, { headers })).data).toEqual({ id: 'admin' });
      expect(await verdict(http('/reports', { headers }))).toBe('UNAUTHORIZED');
    });

    test('a Passport guard that is not replaced still wants its own credential', async () => {
      @Injectable()
      class SecondFactor extends AuthGuard('jwt') {}
      @Controller()
      @UseGuards(SecondFactor)
      class Guarded extends Plain {}
      const { call } = await startApp({
        platform,
        controllers: [Guarded],
        providers: [JwtStrategy, ...globalGuards(PassportLogin)],
        mcp: { auth: { ...auth(), replaces: [PassportLogin] } },
      });
      for (const name of KINDS)
        expect(await verdict(call(name, {}, { headers: await as('admin') }))).toBe('UNAUTHORIZED');
    });

    test('another guard that could be enforcing a decorator fails the boot, with both fixes', async () => {
      @Controller()
      @Roles('admin')
      @UseGuards(LoginAndRoles)
      class OnClass extends Plain {}
      const mcp = { auth: { ...auth(), replaces: [LoginAndRoles] } };
      const messages = [
        await bootOf({ platform, mcp, controllers: [Reports], providers: globalGuards(LoginAndRoles) }),
        await bootOf({ platform, mcp, controllers: [OnClass] }),
      ];
      expect(messages).toEqual([
        expect.stringMatching(/Reports\.\w+/),
        expect.stringMatching(/OnClass\.\w+/),
      ]);
      for (const message of messages)
        for (const part of ['LoginAndRoles', 'actAs', 'loginOnly']) expect(message).toContain(part);
    });

    test('a guard that is marked loginOnly is skipped, and the others run', async () => {
      const mcp = { auth: { ...auth(), replaces: [TokenLogin], loginOnly: [TokenLogin] } };
      await expectOnlyAdmins({ providers: globalGuards(TokenLogin, RolesGuard), mcp }, as);
    });

    test.each([TokenLogin, LoginAndTenant, LoginAndOwner])(
      '%p fails the boot even where no method has a decorator',
      async (Guard) => {
        const mcp = { auth: { ...auth(), replaces: [Guard] } };
        const message = await bootOf({ platform, mcp, controllers: [Plain], providers: globalGuards(Guard) });
        for (const part of [Guard.name, 'Plain.route', 'actAs', 'loginOnly']) expect(message).toContain(part);
      },
    );
  });

  describe('an OAuth token and auth.guards', () => {
    test.each(PASSPORT_GUARDS)('the rest of a Passport guard runs: %p', async (Guard) => {
      await expectOnlyAdmins({ mcp: { auth: { guards: [Guard], oauth: oauth() } } }, oauthToken);
    });

    test.each([
      { guards: [PassportLogin, RolesGuard] },
      { guards: [TokenLogin, RolesGuard], loginOnly: [TokenLogin] },
    ])('a roles guard beside the login runs: %p', async (auth) => {
      await expectOnlyAdmins({ mcp: { auth: { ...auth, oauth: oauth() } } }, oauthToken);
    });

    test.each([[[TokenLogin, RolesGuard]], [[LoginAndRoles]]])(
      'a login that could check roles fails the boot: %p',
      async (guards) => {
        const boot = await bootOf({
          platform,
          controllers: [Reports],
          mcp: { auth: { guards, oauth: oauth() } },
        });
        for (const part of ['Reports.', guards[0].name, 'actAs', 'loginOnly']) expect(boot).toContain(part);
      },
    );

    describe('a check of the user that needs no decorator', () => {
      @Injectable()
      class AdminsOnly {
        canActivate(context: any) {
          return requestOf(context).user?.role === 'admin';
        }
      }
      const appWith = (auth: object): AppSpec => ({
        platform,
        controllers: [Plain],
        providers: [JwtStrategy],
        mcp: { auth: { ...auth, oauth: oauth() } },
      });

      test.each([
        ["Passport's login", { guards: [PassportLogin, AdminsOnly] }],
        ['a marked login', { guards: [TokenLogin, AdminsOnly], loginOnly: [TokenLogin] }],
        ['`authenticate`', { guards: [AdminsOnly], authenticate }],
        ['OAuth alone', { guards: [AdminsOnly] }],
      ])('runs beside %s', async (_login, auth) => {
        const { call, logs } = await startApp(appWith(auth));
        for (const name of KINDS) {
          const as = async (id: string) => verdict(call(name, {}, { headers: await oauthToken(id) }));
          expect([await as('admin'), await as('member')]).toEqual(['OK', 'PERMISSION_DENIED']);
        }
        expect(logs.warn).toEqual([]);
      });

      test("also judges a caller with the app's own token", async () => {
        const { call } = await startApp(
          appWith({ guards: [TokenLogin, AdminsOnly], loginOnly: [TokenLogin] }),
        );
        const of = (id: string) => verdict(call('route', {}, { headers: appToken(id) }));
        expect([await of('admin'), await of('member')]).toEqual(['OK', 'PERMISSION_DENIED']);
      });

      test('fails the boot where it cannot be told from the login', async () => {
        @Injectable()
        class AdminToken {
          canActivate(context: any) {
            return userOfToken(requestOf(context))?.role === 'admin';
          }
        }
        const message = await bootOf(appWith({ guards: [TokenLogin, AdminToken] }));
        expect(message).toMatch(/TokenLogin, AdminToken.*loginOnly.*actAs/);
      });

      test('an allowlist of addresses is no login: callers need both it and a token', async () => {
        const office = guardOf(({ headers }) => headers['x-forwarded-for'] === '10.0.0.1');
        const { call } = await startApp(appWith({ guards: [office] }));
        const from = (address: string, headers = {}) =>
          verdict(call('service', {}, { headers: { ...headers, 'x-forwarded-for': address } }));
        const token = await oauthToken('member');
        expect([
          await from('10.0.0.1', token),
          await from('10.0.0.2', token),
          await from('10.0.0.1'),
        ]).toEqual(['OK', 'PERMISSION_DENIED', 'UNAUTHORIZED']);
      });

      test('a key in the query is a login, which a token stands in for', async () => {
        const guards = [guardOf(({ query }) => query.apiKey === 'open')];
        expect(await bootOf(appWith({ guards }))).toContain('an OAuth token gets past');
        const { call } = await startApp(appWith({ guards, loginOnly: guards }));
        const sendings = [{ headers: await oauthToken('member') }, { path: '/mcp?apiKey=open' }, {}];
        const verdicts = await Promise.all(sendings.map((sending) => verdict(call('service', {}, sending))));
        expect(verdicts).toEqual(['OK', 'OK', 'UNAUTHORIZED']);
      });

      test('a user whom middleware logged in passes a guard that accepts them', async () => {
        const setup = (app: any) =>
          app.use((request: any, _response: unknown, next: () => void) => {
            request.user = userOfToken(request);
            next();
          });
        const hasUser = guardOf((request) => (request.user ??= request.raw?.user));
        const { call } = await startApp({ ...appWith({ guards: [hasUser] }), setup });
        const sendings = [appToken('member'), await oauthToken('member'), {}];
        const verdicts = await Promise.all(
          sendings.map((headers) => verdict(call('service', {}, { headers }))),
        );
        expect(verdicts).toEqual(['OK', 'OK', 'UNAUTHORIZED']);
      });

      test.each([ClsGuard, ThrottlerGuard])('%p is no login, and lets no stranger in', async (guard) => {
        const imports = [
          ClsModule.forRoot({ global: true }),
          ThrottlerModule.forRoot([{ limit: 99, ttl: 600_000 }]),
        ];
        const { call, rpc } = await startApp({ ...appWith({ guards: [guard] }), imports });
        expect(await verdict(call('service', {}, { headers: await oauthToken('member') }))).toBe('OK');
        for (const headers of [{}, { authorization: 'Bearer wrong' }] as Record<string, string>[]) {
          expect((await call('service', {}, { headers })).status).toBe(401);
          expect((await rpc('tools/list', {}, { headers })).status).toBe(401);
        }
      });

      test('a lone guard is the login, whatever opens a store before it', async () => {
        const spec = appWith({ guards: [ClsGuard, TokenLogin] });
        const message = await bootOf({ ...spec, imports: [ClsModule.forRoot({ global: true })] });
        expect(message).toContain('`auth.loginOnly: [TokenLogin]`');
      });
    });

    test('a guard that is marked loginOnly lets the token past, and still judges other callers', async () => {
      const auth = { guards: [TokenLogin], loginOnly: [TokenLogin], oauth: oauth() };
      await expectOnlyAdmins({ providers: globalGuards(RolesGuard), mcp: { auth } }, oauthToken);
      await expectOnlyAdmins({ providers: globalGuards(RolesGuard), mcp: { auth } }, appToken);
    });
  });

  test("a replaced guard's user is the endpoint's, whatever token comes beside the key", async () => {
    const auth = { authenticate, replaces: [RolesInCanActivate] };
    await expectOnlyAdmins({ providers: globalGuards(RolesInCanActivate), mcp: { auth } }, (id) => ({
      ...apiKey(id),
      ...appToken('outsider'),
    }));
  });

  test.each([LoginAndRoles, ...PASSPORT_GUARDS])(
    '%p in both guards and replaces checks roles',
    async (Guard) => {
      const auth = { guards: [Guard], replaces: [Guard] };
      await expectOnlyAdmins({ providers: globalGuards(Guard), mcp: { auth } }, appToken);
    },
  );

  test.each(LOGINS)('$login in both guards and replaces checks the arguments', async ({ Login }) => {
    const Guard = withOwnerCheck(Login);
    @Controller()
    @UseGuards(Guard)
    class Shops {
      @Tool(Get('shops/:shop')) route(@Param('shop') _shop: string) {}
      @Tool(Get('shop')) header() {}
      @Tool() service(@McpArg('shop') _shop: string) {}
    }
    const mcp = { auth: { guards: [Guard], replaces: [Guard] }, headerArguments: ['x-shop'] };
    const { call } = await startApp({ platform, controllers: [Shops], providers: [JwtStrategy], mcp });
    for (const [name, argument] of [
      ['route', 'shop'],
      ['header', 'x-shop'],
      ['service', 'shop'],
    ]) {
      const of = (shop: string) => verdict(call(name, { [argument]: shop }, { headers: appToken('member') }));
      expect([name, await of('north'), await of('south')]).toEqual([name, 'OK', 'PERMISSION_DENIED']);
    }
  });

  test.each(['global', 'replaced', 'of the endpoint', 'authenticate', 'userOf'])(
    "a login (%s) writes to the store that nestjs-cls's guard opens",
    async (place) => {
      const store: TenantStore = TENANT_STORES['nestjs-cls'];
      const kept = (user: any) => (store.set(undefined, user.tenant), user);
      class Login extends TokenLogin {
        override async canActivate(context: any) {
          return (await super.canActivate(context)) && Boolean(kept(requestOf(context).user));
        }
      }
      @Controller()
      class Rows {
        @Tool(Get('rows')) route() {
          return { tenant: store.get(undefined) ?? 'all' };
        }
        @Tool() service() {
          return this.route();
        }
      }
      const auth = {
        authenticate: { authenticate: (request: any) => ({ user: kept(userOfToken(request)) }) },
        userOf: { oauth: oauth((id) => kept(loadUser(id))) },
      }[place] ?? { guards: [Login], replaces: place === 'replaced' ? [Login] : [] };
      const { call, toolNames } = await startApp({
        platform,
        imports: [ClsModule.forRoot({ guard: { mount: true } })],
        controllers: [Rows],
        setup: async (app) => ['global', 'replaced'].includes(place) && app.useGlobalGuards(new Login()),
        mcp: { auth },
      });
      for (const id of ['outsider', 'member']) {
        const headers = await (place === 'userOf' ? oauthToken(id) : appToken(id));
        expect(await toolNames({ headers })).toEqual(KINDS);
        for (const name of KINDS)
          expect((await call(name, {}, { headers })).data).toEqual({ tenant: loadUser(id).tenant });
      }
    },
  );

  test('a store that a guard of auth.guards enters reaches the method', async () => {
    const storage = new AsyncLocalStorage<string>();
    @Injectable()
    class Entering {
      canActivate(context: any) {
        const user = (requestOf(context).user = userOfToken(requestOf(context)));
        if (user) storage.enterWith(user.tenant);
        return Boolean(user);
      }
    }
    @Controller()
    class Rows {
      @Tool(Get('rows')) route() {
        return { tenant: storage.getStore() ?? 'all' };
      }
      @Tool() service() {
        return this.route();
      }
    }
    const mcp = { auth: { guards: [Entering], replaces: [Entering] } };
    const { call } = await startApp({
      platform,
      controllers: [Rows],
      providers: globalGuards(Entering),
      mcp,
    });
    for (const name of KINDS) {
      for (const [id, tenant] of [
        ['outsider', 'south'],
        ['member', 'north'],
      ])
        expect((await call(name, {}, { headers: appToken(id) })).data).toEqual({ tenant });
    }
  });

  test("what an issuer's userOf puts in nestjs-cls reaches the method", async () => {
    const store: TenantStore = TENANT_STORES['nestjs-cls'];
    @Controller()
    class Rows {
      @Tool(Get('rows')) route() {
        return { tenant: store.get(undefined) ?? 'all' };
      }
      @Tool() service() {
        return this.route();
      }
    }
    const userOf = (id: unknown) => {
      store.set(undefined, loadUser(id).tenant);
      return loadUser(id);
    };
    const mcp = { auth: { oauth: oauth(userOf) } };
    const { call } = await startApp({ platform, imports: store.imports, controllers: [Rows], mcp });
    for (const name of KINDS)
      expect((await call(name, {}, { headers: await oauthToken('outsider') })).data).toEqual({
        tenant: 'south',
      });
  });

  describe.each(LOGINS)('what $login in auth.guards leaves behind reaches the method', ({ Login }) => {
    test.each(Object.entries<TenantStore>(TENANT_STORES))('in %s', async (_where, store) => {
      class TenantLogin extends Login {
        override async canActivate(context: any) {
          await super.canActivate(context);
          store.set(requestOf(context), requestOf(context).user.tenant);
          return true;
        }
      }
      @Controller()
      class Rows {
        @Tool(Get('rows')) route(@Req() request: any) {
          return { tenant: store.get(request) ?? 'all' };
        }
        @Tool() service(@Req() request: any) {
          return this.route(request);
        }
      }
      const fromHeader = (request: any, _response: unknown, next: () => void) => {
        if (request.headers['x-tenant']) store.set(request, request.headers['x-tenant']);
        next();
      };
      for (const isReplaced of [true, false]) {
        const { call } = await startApp({
          platform,
          imports: store.imports,
          controllers: [Rows],
          providers: [JwtStrategy, ...(isReplaced ? globalGuards(TenantLogin) : [])],
          configure: (consumer) => consumer.apply(store.open, fromHeader).forRoutes('{*all}'),
          mcp: { auth: { guards: [TenantLogin], replaces: isReplaced ? [TenantLogin] : [] } },
        });
        for (const name of KINDS) {
          for (const headers of [appToken('outsider'), { ...appToken('outsider'), 'x-tenant': 'north' }]) {
            const { data } = await call(name, {}, { headers });
            expect({ name, isReplaced, ...data }).toEqual({ name, isReplaced, tenant: 'south' });
          }
        }
      }
    });
  });
});
