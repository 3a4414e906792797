import { Injectable, Module } from '@nestjs/common';
import { McpArg, McpContext, McpCtx, McpTool } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, sleep, startApp, until } from '../support/app.js';

afterEach(closeApps);

let happened: string[];
beforeEach(() => void (happened = []));

@Injectable()
class Database {
  onModuleDestroy() {
    happened.push('database closed');
  }

  @McpTool({ description: 'Writes slowly.' })
  async write(@McpArg('ms') ms: number, @McpCtx() { signal }: McpContext) {
    happened.push('started');
    signal.addEventListener('abort', () => happened.push('aborted'));
    await sleep(ms);
    happened.push('written');
  }
}

@Module({ providers: [Database] })
class DatabaseModule {}

describe.each(PLATFORMS)('app.close() on %s', (platform) => {
  const closing = { headers: { connection: 'close' } };

  test.each([
    ['the root module', { providers: [Database] }],
    ['an imported module', { imports: [DatabaseModule] }],
  ])('lets a running call finish before %s is destroyed, and refuses new ones', async (_name, metadata) => {
    const { app, call } = await startApp({ platform, ...metadata, mcp: { auth: false } });
    const running = call('write', { ms: 300 }, closing);
    await until(() => happened.length > 0);
    const closed = app.close();
    expect((await call('write', { ms: 0 }, closing)).status).toBe(503);
    expect((await call('missing', {}, closing)).status).toBe(503);
    expect((await running).text).toBe('OK');
    await closed;
    expect(happened).toEqual(['started', 'written', 'database closed']);
  });

  test("does not wait for the keep-alive connection of a running call's client", async () => {
    const { app, call } = await startApp({ platform, providers: [Database], mcp: { auth: false } });
    const running = call('write', { ms: 50 });
    await until(() => happened.length > 0);
    let isClosed = false;
    void app.close().then(() => (isClosed = true));
    expect((await running).text).toBe('OK');
    await until(() => isClosed);
  });

  test('aborts and answers a call that outlasts shutdownTimeoutMs', async () => {
    const { app, call } = await startApp({
      platform,
      providers: [Database],
      mcp: { auth: false, shutdownTimeoutMs: 20 },
    });
    const running = call('write', { ms: 1000 }, closing);
    await until(() => happened.length > 0);
    await app.close();
    expect((await running).text).toMatch(/^UNAVAILABLE: .*may have taken effect/);
    expect(happened.slice(0, 3)).toEqual(['started', 'aborted', 'database closed']);
    await until(() => happened.includes('written'));
  });
});
