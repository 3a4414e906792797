import { AsyncLocalStorage } from 'node:async_hooks';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule, McpTool } from 'nestjs-mcp-tools';
import { closeApps, sleep, startApp, until, wire } from '../support/app.js';

afterEach(closeApps);

@Injectable()
class Cars {
  @McpTool({ description: 'Counts.' })
  async count() {
    await sleep(5);
    return 3;
  }
}

@Module({ imports: [McpModule.forRoot({ auth: false })], providers: [Cars] })
class AppModule {}

test("a tracer of Nest's instances sees every request, and a tool's method inside it", async () => {
  const parents = new AsyncLocalStorage<string>();
  const ended: string[] = [];
  const instanceDecorator = (instance: any) => {
    const owner = instance?.constructor?.name;
    if (owner !== 'McpController' && owner !== 'Cars') return instance;
    const spanned =
      (name: string) =>
      async (...args: unknown[]) => {
        const span = `${parents.getStore() ?? ''}/${owner}.${name}`;
        const result = await parents.run(span, () => instance[name](...args));
        ended.push(span);
        return result;
      };
    return new Proxy(instance, {
      get: (target, name) => (name === 'serve' || name === 'count' ? spanned(name) : target[name]),
    });
  };
  const app = await NestFactory.create(AppModule, { logger: false, instrument: { instanceDecorator } });
  try {
    await app.listen(0, '127.0.0.1');
    const { call, toolNames } = wire(await app.getUrl());
    expect([await toolNames(), (await call('count')).text]).toEqual([['count'], '3']);
    await until(() => ended.length === 3);
    expect(ended).toEqual([
      '/McpController.serve',
      '/McpController.serve/Cars.count',
      '/McpController.serve',
    ]);
  } finally {
    await app.close();
  }
});

test('calls that arrive together time out each in its own async context', async () => {
  const tenants = new AsyncLocalStorage<string>();
  const seen: unknown[][] = [];
  class Slow {
    @McpTool({ description: 'Hangs.', timeoutMs: 20 })
    hang() {
      return new Promise(() => undefined);
    }
  }
  const names = ['a', 'b', 'c'];
  const held: (() => void)[] = [];
  const { call } = await startApp({
    providers: [Slow],
    mcp: {
      auth: ({ headers }) => ({ user: { id: headers.tenant } }),
      onCall: ({ callerId, outcome }) => seen.push([callerId, tenants.getStore(), outcome]),
    },
    setup: (app) =>
      app.use(({ headers }: any, _response: unknown, next: () => void) => {
        if (held.push(() => tenants.run(headers.tenant, next)) === names.length) for (const go of held) go();
      }),
  });
  await Promise.all(names.map((tenant) => call('hang', {}, { headers: { tenant } })));
  expect(seen).toEqual(expect.arrayContaining(names.map((name) => [name, name, 'TIMEOUT'])));
});
