import { Injectable } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { McpContext, McpModule, McpTool } from 'nestjs-mcp-tools';
import { createMcpTestClient } from 'nestjs-mcp-tools/testing';
import { PLATFORMS } from '../support/app.js';

@Injectable()
class Tools {
  @McpTool({ description: 'Says who is calling.' })
  whoAmI({ user, server }: McpContext) {
    return { user, server };
  }
}

@Injectable()
class ClosedGuard {
  canActivate() {
    return false;
  }
}

const options = { logger: false as const };

test.each(PLATFORMS)(
  'on %s, test clients call an app that was not listening, each with its own headers',
  async (platform) => {
    const auth = (request: any) => ({ user: request.headers['x-user'] });
    const module = await Test.createTestingModule({
      imports: [McpModule.forRoot({ auth, servers: { main: {} } })],
      providers: [Tools],
    }).compile();
    const app =
      platform === 'fastify'
        ? module.createNestApplication(new FastifyAdapter(), options)
        : module.createNestApplication(options);
    await app.setGlobalPrefix('api').init();

    await expect(createMcpTestClient(app)).rejects.toThrow(/Say which with `server`/);
    await Promise.all(
      ['viewer', 'manager'].map(async (user) => {
        const client = await createMcpTestClient(app, { server: 'main', headers: { 'x-user': user } });
        expect((await client.callTool({ name: 'who_am_i' })).structuredContent).toEqual({
          user,
          server: 'main',
        });
      }),
    );
    await app.close();
  },
);

test("a test's overrideProvider replaces a guard of the endpoint", async () => {
  const module = await Test.createTestingModule({
    imports: [McpModule.forRoot({ auth: { guards: [ClosedGuard] } })],
    providers: [Tools, ClosedGuard],
  })
    .overrideProvider(ClosedGuard)
    .useValue({ canActivate: () => true })
    .compile();
  const app = module.createNestApplication(options);
  expect((await (await createMcpTestClient(app)).listTools()).tools).toHaveLength(1);
  await app.close();
});
