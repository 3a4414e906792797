// The app may be slow to end a response, or never end it. The caller still gets an answer, and a true one.
import { Controller, Get, Post, Req } from '@nestjs/common';
import { Agent } from 'node:http';
import { finished } from 'node:stream';
import { rawCall, Tool } from '../existing-app/support.js';
import { closeApps, PLATFORMS, startApp, until } from '../support/app.js';
import { actAs, apiKey, authenticate, globalGuards, TokenLogin } from './support/logins.js';
import { rawOf } from './support/middleware.js';
import { verdict } from './support/verdicts.js';

afterEach(() => jest.useRealTimers());
afterEach(closeApps);

const admin = { headers: apiKey('admin') };

/** Only `setTimeout` is faked, and it keeps running, so that a test can skip a long wait. */
function useSkippableTime() {
  const doNotFake = ['nextTick', 'setImmediate', 'clearImmediate', 'queueMicrotask', 'hrtime', 'performance'];
  jest.useFakeTimers({
    advanceTimers: 5,
    doNotFake: [...doNotFake, 'setInterval', 'clearInterval', 'Date'] as never,
  });
}

describe.each(PLATFORMS)('on %s', (platform) => {
  /** The response of the first request to `path` ends only when the test says so. */
  async function start(path: string, timeoutMs?: number) {
    const state = {
      runs: 0,
      isClosed: false,
      response: undefined as any,
      finish: undefined as (() => void) | undefined,
    };
    @Controller()
    class Orders {
      @Tool(Post('orders')) place() {
        return { run: ++state.runs };
      }
      @Tool() pay() {
        return this.place();
      }
    }
    let isFirst = true;
    const slowEnd = (request: any, response: any, next: () => void) => {
      if (!isFirst || !path.includes(request.originalUrl) || (path.startsWith('second') && !request.mcp))
        return next();
      isFirst = false;
      state.response = response;
      const end = response.end.bind(response);
      response.on('close', () => (state.isClosed = true));
      response.end = (...args: unknown[]) => ((state.finish ??= () => end(...args)), response);
      next();
    };
    const app = await startApp({
      platform,
      controllers: [Orders],
      providers: globalGuards(TokenLogin),
      mcp: { auth: { authenticate, actAs }, timeoutMs },
      configure: (consumer) => consumer.apply(slowEnd).forRoutes('{*all}'),
    });
    return { ...app, state };
  }

  test("a call that times out while the endpoint's request is ending is answered, and never runs", async () => {
    const { call, state } = await start('/mcp', 300);
    expect((await call('place', {}, admin)).text).toMatch(/^TIMEOUT.*did not run/);
    await until(() => state.finish);
    state.finish!();
    await until(() => state.isClosed);
    expect(state.runs).toBe(0);
  });

  test("a caller who leaves while the endpoint's request is ending has cancelled the call", async () => {
    const { call, state, app, logs } = await start('/mcp');
    let hasLeft = false;
    app.getHttpServer().once('connection', (socket: any) => socket.on('close', () => (hasLeft = true)));
    const leave = new AbortController();
    const answer = call('place', {}, { ...admin, modern: true, signal: leave.signal }).catch(() => 'left');
    await until(() => state.finish);
    leave.abort();
    await until(() => hasLeft);
    state.finish!();
    await until(() => state.isClosed);
    expect([await answer, state.runs, logs.error]).toEqual(['left', 0, []]);
  });

  test.each([
    ['a call', '/mcp', 'place', 0],
    ['a list', '/mcp', undefined, 0],
    ['a route that has run', '/orders', 'place', 1],
    ['a service method that has run', 'second /mcp', 'pay', 1],
  ])('an end that never comes fails %s, and closes the response', async (_what, path, name, runs) => {
    const { call, rpc, state } = await start(path);
    useSkippableTime();
    const answer = name ? call(name, {}, admin) : rpc('tools/list', {}, admin);
    await until(() => state.finish);
    let isAnswered = false;
    void answer.finally(() => (isAnswered = true));
    await until(() => isAnswered || jest.advanceTimersByTime(2500));
    expect([await verdict(answer), state.isClosed]).toEqual(['INTERNAL_ERROR', true]);
    state.finish!();
    await new Promise(setImmediate);
    expect(state.runs).toBe(runs);
  });

  test("a commit that fails as the endpoint's request ends is the answer, and the call does not run", async () => {
    const { call, state, logs } = await start('/mcp');
    const answer = call('place', {}, admin);
    await until(() => state.finish);
    state.response.statusCode = 503;
    state.finish!();
    expect([(await answer).status, state.runs, logs.error]).toEqual([503, 0, []]);
  });

  test("a route's request closes with its response, and leaves no listener on the caller's socket", async () => {
    const sockets = new Set<any>();
    const counts = new Set<number>();
    let closed = 0;
    @Controller()
    class Cars {
      @Tool(Get('cars')) list(@Req() request: any) {
        const raw = rawOf(request);
        const { socket } = raw;
        const forget = () => {
          socket.off('close', forget);
          closed++;
        };
        sockets.add(socket);
        counts.add(
          socket.eventNames().reduce((sum: number, name: string) => sum + socket.listenerCount(name), 0),
        );
        // As the package on-finished does.
        socket.on('close', forget);
        finished(raw, forget);
      }
    }
    const setup = (app: any) => app.use((_request: unknown, _response: unknown, next: () => void) => next());
    const { url } = await startApp({ platform, controllers: [Cars], setup, mcp: { auth: { authenticate } } });
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    for (let calls = 0; calls < 15; calls++) await rawCall(url, 'list', {}, { agent, ...admin }).result;
    expect([sockets.size, counts.size]).toEqual([1, 1]);
    await until(() => closed === 15);
    agent.destroy();
  });
});
