// What an app's usual packages do for a route's response, they do for its tool's.
import { ConflictException, Controller, Get, Post } from '@nestjs/common';
import compression from 'compression';
import helmet from 'helmet';
import { pinoHttp } from 'pino-http';
import { Tool } from '../existing-app/support.js';
import { closeApps, PLATFORMS, startApp, until } from '../support/app.js';
import { actAs, apiKey, authenticate } from './support/logins.js';
import { KINDS, verdict } from './support/verdicts.js';

afterEach(closeApps);

const LONG = { text: 'A long and repetitive report. '.repeat(2000) };

@Controller()
class Reports {
  @Tool(Get('report')) route() {
    return LONG;
  }
  @Tool() service() {
    return LONG;
  }
  @Tool(Post('report')) failingRoute() {
    throw new ConflictException();
  }
  @Tool() failingService() {
    throw new ConflictException();
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  describe.each([
    ['omitted', undefined],
    ['a function', { authenticate }],
    ['actAs', { authenticate, actAs }],
  ])('with auth %s', (_auth, auth) => {
    const start = (middleware: unknown) =>
      startApp({ platform, controllers: [Reports], mcp: { auth }, setup: (app) => app.use(middleware) });
    const headers = apiKey('admin');

    test.each(KINDS)("compression leaves a %s's result whole", async (name) => {
      const { call } = await start(compression());
      expect((await call(name, {}, { headers })).data).toEqual(LONG);
    });

    test("helmet's headers are on results, errors and refusals", async () => {
      const { call } = await start(helmet());
      for (const name of [...KINDS, 'failing_route', 'failing_service', 'unknown']) {
        for (const sending of [{ headers }, {}]) {
          const answer = await call(name, {}, sending);
          expect([name, answer.headers.get('x-content-type-options')]).toEqual([name, 'nosniff']);
        }
      }
    });

    test.each([
      ['failing_route', '/report'],
      ['failing_service', '/mcp'],
    ])("pino's last line for %s has the method's status", async (name, url) => {
      const lines: any[] = [];
      const { call } = await start(pinoHttp({}, { write: (line) => lines.push(JSON.parse(line)) }));
      expect(await verdict(call(name, {}, { headers }))).toBe('CONFLICT');
      await until(() => lines.some(({ res }) => res.statusCode === 409));
      expect(lines.at(-1)).toMatchObject({
        req: { url },
        res: { statusCode: 409 },
        msg: 'request completed',
      });
    });
  });
});
