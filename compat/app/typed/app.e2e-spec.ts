import { writeFileSync } from 'node:fs';
import { Test } from '@nestjs/testing';
import request from 'supertest';
import { AppModule } from '../src/app.module.js';

it('lists the tools', async () => {
  const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
  const app = await module.createNestApplication().init();
  const { body } = await request(app.getHttpServer())
    .post('/mcp')
    .set('authorization', 'Bearer secret')
    .send({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
  await app.close();
  expect(body.error).toBeUndefined();
  writeFileSync('tools.json', JSON.stringify(body.result.tools));
});
