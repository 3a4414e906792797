import { type AbstractHttpAdapter, NestApplication, type NestContainer } from '@nestjs/core';
import { NoopGraphInspector } from '@nestjs/core/inspector/noop-graph-inspector.js';
import { BootError } from '../utils/boot-error.js';
import type { NestApp } from './nest-app.js';
import { assertMembers } from './nest-internals.js';

/** Express where it is installed, as Nest chooses. */
async function installedAdapter(): Promise<AbstractHttpAdapter> {
  try {
    return new (await import('@nestjs/platform-express')).ExpressAdapter();
  } catch {
    try {
      return new (await import('@nestjs/platform-fastify')).FastifyAdapter();
    } catch {
      throw new BootError(
        'A worker needs @nestjs/platform-express or @nestjs/platform-fastify, though it opens no port.',
      );
    }
  }
}

/**
 * Gives an application context the middleware and the routes that `NestFactory.create` would, on a server that never
 * listens. It runs no lifecycle hook, and connects no gateway.
 */
export async function addRouter({ moduleRef, config }: NestApp): Promise<void> {
  assertMembers(moduleRef, 'container');
  assertMembers(
    NestApplication.prototype,
    'registerParserMiddleware registerModules registerRouter registerWsModule',
  );
  const container = Reflect.get(moduleRef, 'container') as NestContainer;
  const adapter = await installedAdapter();
  assertMembers(container, 'setHttpAdapter');
  container.setHttpAdapter(adapter);
  const app = new NestApplication(container, adapter, config, NoopGraphInspector);
  Object.assign(app, { registerWsModule: () => undefined });
  await adapter.init();
  app.registerParserMiddleware();
  await app.registerModules();
  await app.registerRouter();
}
