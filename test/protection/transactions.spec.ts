// Middleware takes a connection and opens a transaction for each request, from a real pool.
import { ConflictException, Controller, Get, Injectable, Post, Req, UseGuards } from '@nestjs/common';
import { McpArg, McpCtx, McpToolError } from 'nestjs-mcp-tools';
import { Tool } from '../existing-app/support.js';
import { closeApps, PLATFORMS, startApp, until } from '../support/app.js';
import { describeWithPostgres, PostgresServer } from '../support/postgres-server.js';
import { actAs, apiKey, appToken, authenticate, requestOf, TokenLogin } from './support/logins.js';
import { rawOf, transactions } from './support/middleware.js';
import { verdict } from './support/verdicts.js';

describeWithPostgres('a transaction for each request', () => {
  let postgres: PostgresServer;
  let tables = 0;
  beforeAll(async () => void (postgres = await PostgresServer.start()));
  afterEach(closeApps);
  afterAll(() => postgres.close());

  @Injectable()
  class QueryingLogin extends TokenLogin {
    override async canActivate(context: any) {
      await rawOf(requestOf(context)).db.query('SELECT 1');
      return super.canActivate(context);
    }
  }

  const ENDINGS: Record<string, [verdict: string, end: () => unknown]> = {
    succeeds: ['OK', () => undefined],
    conflicts: ['CONFLICT', () => Promise.reject(new ConflictException())],
    crashes: ['INTERNAL_ERROR', () => Promise.reject(new TypeError('A bug'))],
    'throws McpToolError': ['SOLD_OUT', () => Promise.reject(new McpToolError('SOLD_OUT', 'None left.'))],
    hangs: ['TIMEOUT', () => new Promise(() => {})],
  };

  describe.each(PLATFORMS)('on %s', (platform) => {
    async function start({
      max = 1,
      together = 0,
      auth = undefined as any,
      endEvent = 'finish' as any,
    } = {}) {
      const table = `orders_${++tables}`;
      const pool = postgres.pool({ max, connectionTimeoutMillis: 8000 });
      await pool.query(`CREATE TABLE ${table} (id serial)`);
      const insert = async (request: any, ending = 'succeeds') => {
        await rawOf(request).db.query(`INSERT INTO ${table} DEFAULT VALUES`);
        await ENDINGS[ending][1]();
      };

      @Controller()
      @UseGuards(QueryingLogin)
      class Orders {
        @Get('health') health() {}
        @Tool(Post('orders/:ending')) route(@Req() request: any) {
          return insert(request, request.params.ending);
        }
        @Tool() service(@Req() request: any, @McpArg('ending') ending: string) {
          return insert(request, ending);
        }
        @Tool() streaming(@Req() request: any, @McpArg('ending') ending: string, @McpCtx() context: any) {
          context.reportProgress({ progress: 1 });
          return insert(request, ending);
        }
        @Tool(Post('hasty'), { timeoutMs: 300 }) hastyRoute(@Req() request: any) {
          return insert(request, 'hangs');
        }
        @Tool(undefined, { timeoutMs: 300 }) hastyService(@Req() request: any) {
          return insert(request, 'hangs');
        }
      }
      // The first requests reach the pool in the same moment, however slowly they were sent.
      const waiting: (() => void)[] = [];
      const gather = (_request: unknown, _response: unknown, next: () => void) => {
        if (waiting.length >= together) return next();
        if (waiting.push(next) === together) for (const resume of waiting) resume();
      };
      const setup = (app: any) => app.use(gather).use(transactions(pool, endEvent));
      const app = await startApp({ platform, controllers: [Orders], setup, mcp: { auth } });
      const committed = async () => {
        await until(() => pool.idleCount === pool.totalCount);
        return (await pool.query(`SELECT * FROM ${table}`)).rowCount;
      };
      return { ...app, committed };
    }

    const headers = appToken('admin');

    describe.each([
      ['auth omitted', undefined, headers],
      ['auth.guards', { guards: [QueryingLogin] }, headers],
      ['actAs', { authenticate, actAs }, apiKey('admin')],
    ])('with %s', (_auth, auth, credential) => {
      test.each([1, 10])('a pool of %i answers ten calls at once, and REST after them', async (max) => {
        const { call, http, committed } = await start({ max, auth, together: 10 });
        for (const name of ['route', 'service']) {
          const calls = Array.from({ length: 10 }, () =>
            verdict(call(name, { ending: 'succeeds' }, { headers: credential })),
          );
          expect(await Promise.all(calls)).toEqual(Array(10).fill('OK'));
        }
        expect(await verdict(http('/health', { headers }))).toBe('OK');
        expect(await committed()).toBe(20);
      });
    });

    describe.each(['finish', 'close'])('that ends on %s', (endEvent) => {
      test.each(['route', 'service', 'streaming'])(
        'is committed only if the %s tool succeeds',
        async (name) => {
          const { call, committed } = await start({ endEvent });
          for (const ending of ['succeeds', 'conflicts', 'crashes', 'throws McpToolError']) {
            const answer = call(name, { ending }, { headers, meta: { progressToken: 1 } });
            expect([(await answer).status, await verdict(answer), await committed()]).toEqual([
              200,
              ENDINGS[ending][0],
              1,
            ]);
          }
        },
      );

      test('is rolled back when the call times out', async () => {
        const { call, committed } = await start({ endEvent, max: 2 });
        const calls = ['hasty_route', 'hasty_service'].map((name) => verdict(call(name, {}, { headers })));
        expect([...(await Promise.all(calls)), await committed()]).toEqual(['TIMEOUT', 'TIMEOUT', 0]);
      });
    });
  });
});
