import { AsyncLocalStorage } from 'node:async_hooks';
import { createHmac, createSecretKey, randomBytes, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, Module, type INestApplication, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { ExtractJwt, Strategy } from 'passport-jwt';
import type { Setting, Started } from './spec.js';

export const USER = { sub: 'viewer', roles: ['dealer'], permissions: ['car:read'], scopes: ['car:read'] };

// passport-jwt at its cheapest: HS256, and a key object, since it would parse a string anew for each request.
const key = createSecretKey(randomBytes(32));
const signed = [{ alg: 'HS256', typ: 'JWT' }, USER]
  .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
  .join('.');
const token = `${signed}.${createHmac('sha256', key).update(signed).digest('base64url')}`;

@Injectable()
class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: key as never });
  }

  validate(claims: unknown) {
    return claims;
  }
}

@Injectable()
export class JwtGuard extends AuthGuard('jwt') {}

const requestIds = new AsyncLocalStorage<string>();

function requestId(_request: IncomingMessage, response: ServerResponse, next: () => void): void {
  const id = randomUUID();
  response.setHeader('x-request-id', id);
  requestIds.run(id, next);
}

/** Starts a Nest app with Passport, and otherwise with the platform's defaults. */
export async function listen(
  { platform, port, hasMiddleware }: Setting,
  metadata: ModuleMetadata,
  prepare?: (app: INestApplication) => Promise<unknown>,
): Promise<Started> {
  @Module({ ...metadata, providers: [JwtStrategy, ...(metadata.providers ?? [])] })
  class AppModule {}

  const adapter =
    platform === 'fastify'
      ? new (await import('@nestjs/platform-fastify')).FastifyAdapter()
      : new (await import('@nestjs/platform-express')).ExpressAdapter();
  const app = await NestFactory.create(AppModule, adapter, { logger: ['error'] });
  if (hasMiddleware) app.use(requestId).enableCors();
  await prepare?.(app);
  await app.listen(port, '127.0.0.1');
  return { token };
}

/** Does what writing the decorators above the method would. */
export function decorate(
  { prototype }: { prototype: object },
  name: string,
  ...decorators: MethodDecorator[]
) {
  Reflect.decorate(decorators, prototype, name, Object.getOwnPropertyDescriptor(prototype, name));
}
