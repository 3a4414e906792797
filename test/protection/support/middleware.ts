// What ordinary apps do around their routes.
import fastifyCookie from '@fastify/cookie';
import fastifySession from '@fastify/session';
import { AsyncLocalStorage } from 'node:async_hooks';
import session from 'express-session';
import { ClsModule, ClsServiceManager } from 'nestjs-cls';
import type { Pool } from 'pg';
import type { Answer } from './verdicts.js';

/** The object that Nest middleware receives for this request. */
export const rawOf = (request: any) => request.raw ?? request;

/** The platform's usual session package, with its defaults. */
export async function useSessions(app: any) {
  const secret = 'a session secret of thirty-two characters';
  if (app.getHttpAdapter().getType() === 'express')
    return app.use(session({ secret, resave: true, saveUninitialized: true }));
  await app.register(fastifyCookie);
  await app.register(fastifySession, { secret, cookie: { secure: false } });
}

/** What a browser would send back: of two cookies with one name, the later. */
export function cookieOf({ headers }: Answer) {
  const pairs = headers.getSetCookie().map((cookie) => cookie.split(';')[0]);
  return { cookie: [...new Map(pairs.map((pair) => [pair.split('=')[0], pair])).values()].join('; ') };
}

/** Takes a connection and opens a transaction for each request, and commits it if the status is under 400. */
export const transactions =
  (pool: Pool, endEvent: 'finish' | 'close' = 'finish') =>
  (request: any, response: any, next: (error?: unknown) => void) =>
    void pool.connect().then(async (client) => {
      await client.query('BEGIN');
      request.db = client;
      response.once(endEvent, async () => {
        await client.query(response.statusCode < 400 ? 'COMMIT' : 'ROLLBACK');
        client.release();
      });
      next();
    }, next);

export interface TenantStore {
  imports?: any[];
  /** Middleware that makes the place where the tenant is kept. */
  open(this: void, request: any, response: unknown, next: () => void): void;
  set(request: any, tenant: string): void;
  get(request: any): string | undefined;
}

const storage = new AsyncLocalStorage<{ tenant?: string }>();

export const TENANT_STORES = {
  'a field': {
    open: (_request, _response, next) => next(),
    set: (request, tenant) => void (request.tenant = tenant),
    get: (request) => request.tenant ?? rawOf(request).tenant,
  },
  'an object from middleware': {
    open(request, _response, next) {
      request.ctx = {};
      next();
    },
    set: (request, tenant) => void (rawOf(request).ctx.tenant = tenant),
    get: (request) => rawOf(request).ctx.tenant,
  },
  AsyncLocalStorage: {
    open: (_request, _response, next) => storage.run({}, next),
    set: (_request, tenant) => void (storage.getStore()!.tenant = tenant),
    get: () => storage.getStore()!.tenant,
  },
  'nestjs-cls': {
    imports: [ClsModule.forRoot({ global: true, middleware: { mount: true } })],
    open: (_request, _response, next) => next(),
    set: (_request, tenant) => ClsServiceManager.getClsService().set('tenant', tenant),
    get: () => ClsServiceManager.getClsService().get('tenant'),
  },
} satisfies Record<string, TenantStore>;
