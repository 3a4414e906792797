import { Test } from '@nestjs/testing';
import { builtInIssuer, externalIssuer } from 'nestjs-mcp-tools/oauth';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { createMcpTestClient } from 'nestjs-mcp-tools/testing';
import { AppModule } from '../src/app.module';

test('the official client calls the tool of the README', async () => {
  const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
  const app = module.createNestApplication();
  const client = await createMcpTestClient(app);
  const result = await client.callTool({ name: 'get_hello', arguments: { language: 'en' } });
  await app.close();
  expect(result.content).toEqual([{ type: 'text', text: 'Hello World!' }]);
});

test('the other entry points load', () => {
  expect([builtInIssuer, externalIssuer, redisStore]).toEqual(Array(3).fill(expect.any(Function)));
});
