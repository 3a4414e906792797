import { Controller, Get, Inject, Injectable, SetMetadata, UseGuards } from '@nestjs/common';
import { ContextIdFactory, Reflector, REQUEST } from '@nestjs/core';
import { type McpAuthOptions, McpResource, McpTool } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp } from '../support/app.js';

afterEach(async () => {
  ContextIdFactory.apply(undefined as never);
  await closeApps();
});

const Roles = (...roles: string[]) => SetMetadata('roles', roles);
const Tool = () => McpTool({ description: 'Runs.' });
const as = (role: string) => ({ headers: { role } });
const userOf = (context: any) => context.switchToHttp().getRequest().user;

let runs: string[] = [];

@Injectable()
class LoginGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: any) {
    if (this.reflector.get('public', context.getHandler())) return true;
    runs.push('login');
    const request = context.switchToHttp().getRequest();
    request.user = request.headers.role && { role: request.headers.role };
    return Boolean(request.user);
  }
}

@Injectable()
class RolesGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: any) {
    runs.push('roles');
    const roles = this.reflector.getAllAndOverride('roles', [context.getHandler(), context.getClass()]);
    return !roles || roles.includes(userOf(context).role);
  }
}

const lateReader = {
  async canActivate(context: any) {
    await Promise.resolve();
    return Reflect.getMetadata('roles', context.getHandler())?.includes(userOf(context).role) ?? true;
  },
};

@Injectable()
class Service {
  @Roles('admin') @Tool() scrap() {}
  @Tool() look() {}
  @SetMetadata('public', true) @Tool() hours() {}
  @Roles('admin') @UseGuards(RolesGuard) @Tool() guarded() {}
  @Roles('admin') @McpResource({ uri: 'a://books', description: 'Books.' }) books() {
    return 'books';
  }
}

@Roles('admin')
@Controller()
class Routes {
  @Tool() @Get('audit') audit() {}
}

describe.each(PLATFORMS)("a guard of `auth.guards` that reads a method's decorators, on %s", (platform) => {
  const start = (auth: McpAuthOptions = { guards: [LoginGuard, RolesGuard] }) =>
    startApp({ platform, providers: [Service], controllers: [Routes], mcp: { auth } });

  test.each(['scrap', 'audit'])('enforces them from the first call of %s', async (name) => {
    const { call } = await start();
    expect((await call(name, {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
    expect((await call(name, {}, as('admin'))).text).toBe('OK');
  });

  test('enforces them on a resource', async () => {
    const { rpc } = await start();
    const { error } = await rpc('resources/read', { uri: 'a://books' }, as('viewer'));
    expect(error.message).toMatch(/^PERMISSION_DENIED/);
  });

  test('enforces them where it reads late, and without a Reflector', async () => {
    const { call } = await start({ guards: [LoginGuard, lateReader] });
    expect((await call('scrap', {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
  });

  const onMember = (holder: any, name: any) => Reflect.defineMetadata('staff', true, holder, name);
  const onClassMember = (holder: any, name: any) => onMember(holder.constructor, name);
  test.each<[string, any, (type: any, method: any) => unknown]>([
    ['hasMetadata', SetMetadata('staff', true), (_, method) => Reflect.hasMetadata('staff', method)],
    ['hasOwnMetadata', SetMetadata('staff', true), (_, method) => Reflect.hasOwnMetadata('staff', method)],
    ['getOwnMetadata', SetMetadata('staff', true), (_, method) => Reflect.getOwnMetadata('staff', method)],
    [
      'a member of the prototype',
      onMember,
      (type, { name }) => Reflect.getMetadata('staff', type.prototype, name),
    ],
    ['a member of the class', onClassMember, (type, { name }) => Reflect.getMetadata('staff', type, name)],
  ])('enforces them where it reads by %s', async (_name, Staff, isMarked) => {
    class Marked {
      @Staff @Tool() scrap() {}
    }
    const guard = {
      canActivate: (context: any) =>
        !isMarked(context.getClass(), context.getHandler()) || userOf(context).role === 'admin',
    };
    const { call } = await startApp({
      platform,
      providers: [Marked],
      mcp: { auth: { guards: [LoginGuard, guard] } },
    });
    expect((await call('scrap', {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
    expect((await call('scrap', {}, as('admin'))).text).toBe('OK');
  });

  test.each([
    ['SetMetadata', SetMetadata('any role', true)],
    ['Reflector.createDecorator', Reflector.createDecorator<void>({ key: 'any role' })()],
  ])('enforces them where a mark by %s waves it past the endpoint', async (_name, AnyRole) => {
    const reflector = new Reflector();
    const strict = {
      canActivate: (context: any) =>
        Boolean(reflector.get('any role', context.getHandler())) ||
        reflector.get('roles', context.getHandler())?.includes(userOf(context).role),
    };
    const mcp = { auth: { guards: [LoginGuard, strict] }, endpointDecorators: [AnyRole] };
    const { call } = await startApp({ platform, providers: [Service], mcp });
    expect((await call('scrap', {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
    expect((await call('scrap', {}, as('admin'))).text).toBe('OK');
  });

  test("runs once for the endpoint's own roles", async () => {
    const mcp = { auth: { guards: [LoginGuard, RolesGuard] }, endpointDecorators: [Roles('viewer')] };
    const { call } = await startApp({ platform, providers: [Service], mcp });
    runs = [];
    expect([(await call('look', {}, as('viewer'))).text, runs]).toEqual(['OK', ['login', 'roles']]);
  });

  test.each(['scrap', 'audit'])(
    'is given the request of %s, not the payload of durable providers',
    async (name) => {
      ContextIdFactory.apply({
        attach: (contextId) => ({ resolve: () => contextId, payload: { tenant: 'a' } }),
      });
      @Injectable()
      class ScopedRoles {
        constructor(@Inject(REQUEST) private readonly request: any) {}

        canActivate(context: any) {
          const roles = new Reflector().getAllAndOverride('roles', [
            context.getHandler(),
            context.getClass(),
          ]);
          return !roles || roles.includes(this.request.user?.role);
        }
      }
      const { call } = await start({ guards: [LoginGuard, ScopedRoles] });
      expect((await call(name, {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
      expect((await call(name, {}, as('admin'))).text).toBe('OK');
    },
  );

  test("enforces them where it stands in for the method's own", async () => {
    const { call } = await start({ guards: [LoginGuard, RolesGuard], replaces: [RolesGuard] });
    expect((await call('guarded', {}, as('viewer'))).text).toMatch(/^PERMISSION_DENIED/);
  });

  test('lets no stranger in for a public method', async () => {
    expect((await (await start()).call('hours')).status).toBe(401);
  });

  test.each([
    ['look', ['login', 'roles']],
    ['scrap', ['login', 'roles', 'login', 'roles']],
    ['guarded', ['login', 'roles', 'login', 'roles']],
  ])('runs no more often than %s needs', async (name, expected) => {
    const { call } = await start();
    runs = [];
    await call(name, {}, as('admin'));
    expect(runs).toEqual(expected);
  });
});
