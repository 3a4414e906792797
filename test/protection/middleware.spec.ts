import { Controller, Get, Post, Req, Res, UnauthorizedException, UseGuards } from '@nestjs/common';
import { createServer } from 'node:http';
import express from 'express';
import { guardOf, Tool } from '../existing-app/support.js';
import { listen } from '../oauth/support/loopback.js';
import { closeApps, PLATFORMS, startApp, until, wire } from '../support/app.js';
import {
  actAs,
  apiKey,
  authenticate,
  globalGuards,
  loadUser,
  STAND_INS,
  TokenLogin,
  useIssuer,
} from './support/logins.js';
import { cookieOf, useSessions } from './support/middleware.js';
import { KINDS, refuse, verdict } from './support/verdicts.js';

useIssuer();
afterEach(closeApps);

const notSuspended = (request: any, response: any, next: () => void) =>
  request.user?.suspended ? refuse(response, 403) : next();

describe.each(PLATFORMS)('on %s', (platform) => {
  describe.each(STAND_INS)('route middleware that refuses a suspended user, who has $by', ({ auth, as }) => {
    @Controller()
    class Account {
      @Tool(Get('account')) account() {}
    }
    const userOfCookie = (request: any) => loadUser(request.headers.cookie?.replace('user=', ''));
    const start = (login: (request: any) => unknown, more = {}) => {
      const logIn = (request: any, _response: unknown, next: () => void) => (login(request), next());
      return startApp({
        platform,
        controllers: [Account],
        configure: (consumer) => consumer.apply(logIn, notSuspended).forRoutes('account'),
        mcp: { auth: { ...auth(), ...more } },
      });
    };
    const verdicts = async ({ call }: any) => [
      await verdict(call('account', {}, { headers: await as('suspended') })),
      await verdict(call('account', {}, { headers: await as('member') })),
    ];
    const overwrites = (request: any) => (request.user = userOfCookie(request));

    test("sees the endpoint's user", async () => {
      const app = await start((request) => request.headers.cookie && overwrites(request));
      expect(await verdicts(app)).toEqual(['PERMISSION_DENIED', 'OK']);
    });

    test('sees the user of the cookie from actAs', async () => {
      const app = await start(overwrites, { actAs: (user: any) => ({ cookie: `user=${user.id}` }) });
      expect(await verdicts(app)).toEqual(['PERMISSION_DENIED', 'OK']);
    });

    test('is not passed because the login cleared the user for want of a cookie', async () => {
      const [suspended] = await verdicts(await start(overwrites));
      expect(['PERMISSION_DENIED', 'UNAUTHORIZED']).toContain(suspended);
    });

    test('can refuse by signing the user out', async () => {
      const app = await start((request) => request.user?.suspended && (request.user = null));
      expect(await verdicts(app)).toEqual(['UNAUTHORIZED', 'OK']);
    });

    test("sees the user in a hook of the platform's own", async () => {
      const app = await startApp({
        platform,
        controllers: [Account],
        mcp: { auth: auth() },
        setup(app) {
          if (platform === 'express') return app.use('/account', notSuspended);
          app
            .getHttpAdapter()
            .getInstance()
            .addHook('onRequest', (request: any, reply: any, done: () => void) =>
              request.user?.suspended ? void reply.code(403).send() : done(),
            );
        },
      });
      expect(await verdicts(app)).toEqual(['PERMISSION_DENIED', 'OK']);
    });
  });

  describe.each(STAND_INS)('global middleware and a service tool, for a caller with $by', ({ auth, as }) => {
    test('the middleware sees the user whom a skipped login would have set', async () => {
      @Controller()
      class Account {
        @Tool() account() {}
      }
      const { call } = await startApp({
        platform,
        controllers: [Account],
        providers: globalGuards(TokenLogin),
        setup: (app) => app.use(notSuspended),
        mcp: { auth: { ...auth(), replaces: [TokenLogin], loginOnly: [TokenLogin] } },
      });
      expect(await verdict(call('account', {}, { headers: await as('suspended') }))).toBe(
        'PERMISSION_DENIED',
      );
      expect(await verdict(call('account', {}, { headers: await as('member') }))).toBe('OK');
    });
  });

  test('authenticate can tell its second run by request.mcp', async () => {
    @Controller()
    class Account {
      @Tool(Get('account')) account() {}
    }
    const isFirst: boolean[] = [];
    const auth = (request: any) => (isFirst.push(request.mcp === undefined), authenticate(request));
    const { call } = await startApp({ platform, controllers: [Account], mcp: { auth } });
    await call('account', {}, { headers: apiKey('member') });
    expect(isFirst).toEqual([true, false]);
  });

  test.each(STAND_INS)('without middleware, a service call with $by is one request', async ({ auth, as }) => {
    @Controller()
    class Account {
      @Tool() account() {}
    }
    const { app, call } = await startApp({
      platform,
      controllers: [Account],
      mcp: { auth: { ...auth(), actAs } },
    });
    let requests = 0;
    app.getHttpServer().on('request', () => requests++);
    expect([await verdict(call('account', {}, { headers: await as('member') })), requests]).toEqual([
      'OK',
      1,
    ]);
  });

  describe.each(KINDS)('a session, in a %s tool', (kind) => {
    const signedIn = guardOf((request) => {
      request.user = loadUser(request.session.userId);
      if (!request.user) throw new UnauthorizedException();
      return true;
    });
    const Kind = (path: string) => Tool(kind === 'route' ? Post(path) : undefined);
    const done = (run: (callback: () => void) => void) => new Promise<void>(run).then(() => 'Done');

    @Controller()
    class Login {
      @Post('login') login(@Req() { session }: any) {
        session.userId = 'member';
      }
    }
    @Controller()
    @UseGuards(signedIn)
    class Cart {
      @Get('cart') cart(@Req() { session }: any) {
        return { count: session.count ?? 0 };
      }
      @Kind('add') add(@Req() { session }: any) {
        session.count = (session.count ?? 0) + 1;
      }
      @Kind('logout') logout(@Req() { session }: any) {
        return done((callback) => session.destroy(callback));
      }
      @Kind('forget') forget(@Req() { session }: any) {
        session.userId = undefined;
      }
      @Kind('rotate') async rotate(@Req() request: any) {
        await done((callback) => request.session.regenerate(callback));
        request.session.userId = 'member';
      }
    }

    describe.each([
      ['omitted', undefined],
      ['the same guard', { guards: [signedIn] }],
    ])('with auth %s', (_auth, auth) => {
      async function signIn() {
        const app = await startApp({
          platform,
          controllers: [Login, Cart],
          setup: useSessions,
          mcp: { auth },
        });
        return { ...app, headers: cookieOf(await app.http('/login', { method: 'POST' })) };
      }

      test('keeps what the tool changed', async () => {
        const { call, http, headers } = await signIn();
        for (let added = 0; added < 2; added++)
          expect(await verdict(call('add', {}, { headers }))).toBe('OK');
        expect((await http('/cart', { headers })).body).toEqual({ count: 2 });
      });

      test.each(['logout', 'forget'])('is over after %s', async (name) => {
        const { call, http, headers } = await signIn();
        expect(await verdict(call(name, {}, { headers }))).toBe('OK');
        expect(await verdict(http('/cart', { headers }))).toBe('UNAUTHORIZED');
        expect(await verdict(call('add', {}, { headers }))).toBe('UNAUTHORIZED');
      });

      test('has a new cookie, and not its old one, after it is regenerated', async () => {
        const { call, http, headers } = await signIn();
        const renewed = cookieOf(await call('rotate', {}, { headers }));
        expect(await verdict(http('/cart', { headers }))).toBe('UNAUTHORIZED');
        expect(await verdict(http('/cart', { headers: renewed }))).toBe('OK');
      });
    });
  });

  test("a session that actAs opens stays in the app: its cookie is not the caller's to have", async () => {
    @Controller()
    class Me {
      @Post('login') login(@Req() { session }: any) {
        session.userId = 'admin';
      }
      @Tool(Post('route')) async route(@Req() request: any) {
        const { userId } = request.session;
        await new Promise((resolve) => request.session.regenerate(resolve));
        return { userId: (request.session.userId = userId) };
      }
      @Get('me') me(@Req() { session }: any) {
        return { userId: session.userId };
      }
    }
    const logIn = async () => cookieOf(await http('/login', { method: 'POST' }));
    const mcp = { auth: { authenticate, actAs: logIn } };
    const { call, http }: any = await startApp({ platform, controllers: [Me], setup: useSessions, mcp });
    const answer = await call('route', {}, { headers: apiKey('admin') });
    expect(answer.data).toEqual({ userId: 'admin' });
    expect((await http('/me', { headers: cookieOf(answer) })).body).toEqual({});
  });

  describe.each(KINDS)("a %s that listens for its response's close", (name) => {
    async function start(timeoutMs?: number) {
      const events: string[] = [];
      const wait = (response: any) => {
        events.push('started');
        return new Promise((resolve) => (response.raw ?? response).on('close', resolve)).then(() =>
          events.push('closed'),
        );
      };
      @Controller()
      class Slow {
        @Tool(Get('slow')) route(@Res({ passthrough: true }) response: any) {
          return wait(response);
        }
        @Tool() service(@Req() request: any) {
          return wait(responses.get(request.headers['x-id']));
        }
      }
      const responses = new Map<string, unknown>();
      const keep = (request: any, response: unknown, next: () => void) => {
        responses.set(request.headers['x-id'], response);
        next();
      };
      const spec = { platform, controllers: [Slow], mcp: { timeoutMs }, setup: (app: any) => app.use(keep) };
      return { events, ...(await startApp(spec)) };
    }

    test('hears it when the caller leaves', async () => {
      const { call, events } = await start();
      const leave = new AbortController();
      const answer = call(name, {}, { signal: leave.signal }).catch(() => 'left');
      await until(() => events.length > 0);
      leave.abort();
      await until(() => events.length > 1);
      expect([await answer, events]).toEqual(['left', ['started', 'closed']]);
    });

    test('hears it when the call times out', async () => {
      const { call, events } = await start(150);
      expect(await verdict(call(name))).toBe('TIMEOUT');
      await until(() => events.at(-1) !== 'started');
      expect(events).not.toEqual(['started']);
    });
  });

  test.each([
    ['omitted', undefined],
    ['given', { authenticate }],
  ])(
    'with auth %s, the endpoint keeps its middleware: refusals, CORS headers and cookies',
    async (_is, auth) => {
      @Controller()
      class Plain {
        @Tool(Get('plain')) route() {}
        @Tool() service() {}
      }
      const onEndpoint = (request: any, response: any, next: () => void) => {
        response.setHeader('set-cookie', ['affinity=a', 'theme=dark']);
        return request.headers['x-banned'] ? refuse(response, 451) : next();
      };
      const { call } = await startApp({
        platform,
        controllers: [Plain],
        mcp: { auth },
        setup: (app) => app.enableCors({ origin: true }),
        configure: (consumer) => consumer.apply(onEndpoint).forRoutes('mcp'),
      });
      const headers = { ...apiKey('admin'), origin: 'http://localhost:5173' };
      for (const name of KINDS) {
        const answer = await call(name, {}, { headers });
        expect([answer.text, answer.headers.get('access-control-allow-origin'), cookieOf(answer)]).toEqual([
          'OK',
          headers.origin,
          { cookie: 'affinity=a; theme=dark' },
        ]);
        const refused = await call(name, {}, { headers: { ...headers, 'x-banned': 'yes' } });
        expect([refused.status, refused.body.message]).toEqual([451, 'Refused by middleware']);
      }
    },
  );

  test.each(['', '/v2'])(
    'a parent Express app that mounts this one at "%s" judges its tools',
    async (mount) => {
      @Controller()
      class Admin {
        @Tool(Get('admin/report')) report() {
          return { total: 42 };
        }
        @Tool(Get('health')) health() {}
      }
      const { app } = await startApp({ platform, controllers: [Admin] });
      const instance = app.getHttpAdapter().getInstance();
      const basic = { authorization: `Basic ${btoa('admin:password')}` };
      const parent = express()
        .use(`${mount}/admin`, (request, response, next) =>
          request.headers.authorization === basic.authorization ? next() : refuse(response, 401),
        )
        .use(mount || '/', platform === 'express' ? instance : instance.routing);
      const { call, http } = wire(`http://127.0.0.1:${await listen(createServer(parent))}${mount}`);
      expect([await verdict(http('/admin/report')), await verdict(call('report'))]).toEqual([
        'UNAUTHORIZED',
        'UNAUTHORIZED',
      ]);
      expect((await call('report', {}, { headers: basic })).data).toEqual({ total: 42 });
      expect(await verdict(call('health'))).toBe('OK');
    },
  );
});
