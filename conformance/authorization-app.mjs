import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule, memoryStore } from '../dist/esm/index.js';
import { builtInIssuer } from '../dist/esm/oauth.js';

/** An app that is its own authorization server, and to which one person is always signed in. */
export async function startApp(port) {
  const origin = `http://127.0.0.1:${port}`;
  const resource = `${origin}/mcp`;
  const oauth = builtInIssuer({
    resource,
    scopes: { 'car:read': 'See cars in stock' },
    signedInUserId: () => 'viewer',
    loginUrl: '/login',
    userOf: (id) => ({ id, permissions: ['car:read'] }),
  });
  const mcp = McpModule.forRoot({
    auth: { oauth },
    store: memoryStore(),
    secret: crypto.randomUUID(),
  });

  class AppModule {}
  Module({ imports: [mcp] })(AppModule);
  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(port, '127.0.0.1');
  return { app, origin, resource };
}
