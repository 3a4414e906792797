// Builds the app of one cell.
import {
  Controller,
  Get,
  Injectable,
  Param,
  Post,
  Req,
  RequestMethod,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { MemoryStore, rateLimit } from 'express-rate-limit';
import type { Pool } from 'pg';
import type { AppSpec } from '../../support/app.js';
import {
  authenticate,
  globalGuards,
  hasRole,
  type Headers,
  isPublic,
  JwtStrategy,
  loadUser,
  oauth,
  PassportLogin,
  Public,
  requestOf,
  RolesGuard,
  TokenLogin,
  userOfToken,
} from '../support/logins.js';
import { TENANT_STORES, type TenantStore, transactions, useSessions } from '../support/middleware.js';
import { refuse } from '../support/verdicts.js';
import type { Cell } from './cells.js';
import { notesController, TENANTS, userOf } from './notes.js';

type Next = () => void;

@Controller('session')
@Public()
class SessionController {
  @Post(':id') logIn(@Req() { session }: any, @Param('id') id: string) {
    session.userId = id;
  }
  @Get() written(@Req() { session }: any) {
    return { written: session.written ?? 0 };
  }
}

/** Where middleware logs in, a guard refuses those whom it did not. */
@Injectable()
class SignedIn {
  async canActivate(context: any) {
    const request = requestOf(context);
    request.user = userOf(request);
    if (!request.user && !isPublic(context)) throw new UnauthorizedException();
    return true;
  }
}

const logsInByGuard = ({ login }: Cell) => login.endsWith('guard');

function guardsOf(cell: Cell, tenants: TenantStore) {
  const Base = logsInByGuard(cell)
    ? cell.login === 'Passport guard'
      ? PassportLogin
      : TokenLogin
    : SignedIn;
  const onlyLogsIn = cell.auth === 'loginOnly';

  @Injectable()
  class Tenant {
    canActivate(context: any) {
      const request = requestOf(context);
      if (request.user) tenants.set(request, request.user.tenant);
      return true;
    }
  }

  @Injectable()
  class Login extends (Base as typeof SignedIn) {
    override async canActivate(context: any) {
      await super.canActivate(context);
      if (logsInByGuard(cell) && !onlyLogsIn) new Tenant().canActivate(context);
      return cell.roles !== 'the login guard' || hasRole(context);
    }
  }

  const others = [logsInByGuard(cell) && onlyLogsIn && Tenant, cell.roles === 'its own guard' && RolesGuard];
  return { Login, guards: [Login, ...others.filter((guard) => guard !== false)] };
}

function authOf({ caller, auth }: Cell, Login: any, actAs: (user: any) => Promise<Headers>) {
  const standIn = caller === 'OAuth' ? { oauth: oauth() } : { authenticate };
  return {
    omitted: undefined,
    guards: { guards: [Login] },
    'guards and replaces': { guards: [Login], replaces: [Login] },
    actAs: { ...standIn, actAs },
    'guards and actAs': { ...standIn, guards: [Login], actAs },
    replaces: { ...standIn, replaces: [Login] },
    loginOnly: { ...standIn, replaces: [Login], loginOnly: [Login] },
  }[auth];
}

export function appOf(cell: Cell, pool: Pool, credentialOf: (id: string) => Promise<Headers>) {
  const tenants: TenantStore = TENANT_STORES[cell.tenant];
  const { Login, guards } = guardsOf(cell, tenants);
  const NotesController = notesController(cell.platform);
  if (cell.guardsAre === 'on the class') UseGuards(...guards)(NotesController);

  const identify = (request: any) =>
    (cell.login === 'cookie session' ? loadUser(request.session.userId) : userOfToken(request)) ??
    request.user;

  const logIn = (request: any, _response: unknown, next: Next) => {
    request.user = identify(request);
    if (request.user) tenants.set(request, request.user.tenant);
    next();
  };
  const refuseIf = (isRefused: (user: any) => boolean) => (request: any, response: any, next: Next) => {
    const user = identify(request);
    return user && isRefused(user) ? refuse(response, 403) : next();
  };
  const quota = new MemoryStore();
  const exportLimit = rateLimit({
    limit: 2,
    windowMs: 600_000,
    store: quota,
    validate: false,
    keyGenerator: () => 'everyone',
    handler: (_request, response) => refuse(response, 429),
  });

  const everywhere = [transactions(pool), tenants.open, ...(logsInByGuard(cell) ? [] : [logIn])];
  const byPath: [path: string, method: RequestMethod, middleware: (...args: any[]) => unknown][] = [
    ['notes', RequestMethod.POST, refuseIf((user) => user.suspended)],
    ['notes/export', RequestMethod.GET, exportLimit],
  ];
  if (cell.roles === 'middleware')
    byPath.push(['notes/:id', RequestMethod.DELETE, refuseIf((user) => user.role !== 'admin')]);

  // Nest's middleware on Fastify runs before @fastify/session and without its request, so such an app uses hooks.
  const usesHooks = cell.platform === 'fastify' && cell.login === 'cookie session';
  const addHooks = (fastify: any) => {
    fastify.addHook('onRequest', (request: any, reply: any, done: Next) =>
      everywhere[0](request.raw, reply.raw, () => tenants.open(request.raw, reply.raw, done)),
    );
    fastify.addHook('preHandler', logIn);
    for (const [path, method, middleware] of byPath) {
      fastify.addHook('preHandler', (request: any, reply: any, done: Next) => {
        const matches = request.routeOptions.url === `/${path}` && request.method === RequestMethod[method];
        if (matches) middleware(request, reply.raw, done);
        else done();
      });
    }
  };

  const spec: AppSpec = {
    platform: cell.platform,
    imports: tenants.imports,
    controllers: [NotesController, SessionController],
    providers: [
      JwtStrategy,
      { provide: TENANTS, useValue: tenants },
      ...(cell.guardsAre === 'global' ? globalGuards(...guards) : []),
    ],
    mcp: { auth: authOf(cell, Login, (user) => credentialOf(user.id)) },
    async setup(app) {
      if (cell.login === 'cookie session') await useSessions(app);
      if (usesHooks) addHooks(app.getHttpAdapter().getInstance());
    },
    configure(consumer) {
      if (usesHooks) return;
      consumer.apply(...everywhere).forRoutes('{*all}');
      for (const [path, method, middleware] of byPath) consumer.apply(middleware).forRoutes({ path, method });
    },
  };
  return { spec, quota };
}
