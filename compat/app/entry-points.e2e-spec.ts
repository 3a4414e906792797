import { Test } from '@nestjs/testing';
import { builtInIssuer, externalIssuer } from 'nestjs-mcp-tools/oauth';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { createMcpTestClient } from 'nestjs-mcp-tools/testing';
import { AppModule } from '../src/app.module';

test('the official client calls the tool of the README', async () => {
  const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
  const app = module.createNestApplication();
  try {
    const client = await createMcpTestClient(app, {
      headers: { authorization: 'Bearer a-token-of-the-app' },
    });
    const result = await client.callTool({ name: 'get_hello', arguments: { language: 'en' } });
    expect(result.content).toEqual([{ type: 'text', text: 'Hello World!' }]);
  } finally {
    await app.close();
  }
});

test('the other entry points load', () => {
  expect([builtInIssuer, externalIssuer, redisStore]).toEqual(Array(3).fill(expect.any(Function)));
});
