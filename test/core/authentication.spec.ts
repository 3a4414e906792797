import {
  Controller,
  createParamDecorator,
  Get,
  Headers,
  HttpException,
  Inject,
  Injectable,
  Ip,
  Module,
  Req,
  SetMetadata,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { APP_GUARD, Reflector } from '@nestjs/core';
import { IsInt, IsOptional } from 'class-validator';
import { McpArg, McpContext, McpCtx, McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { type AppSpec, bearer, closeApps, PLATFORMS, sleep, startApp, until } from '../support/app.js';

afterEach(closeApps);

const USERS: Record<string, any> = {
  viewer: { id: 1, role: 'viewer', permissions: ['car:read'] },
  manager: { id: 2, role: 'manager', permissions: ['car:read', 'car:write'] },
  nobody: { id: 3, permissions: 'car:read car:write' },
};

const Public = () => SetMetadata('public', true);
const Roles = (role: string) => SetMetadata('role', role);
const CurrentUser = createParamDecorator((_data, context) => context.switchToHttp().getRequest().user);

let ran: string[];
beforeEach(() => void (ran = []));

@Injectable()
class LoginGuard {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}

  canActivate(context: any) {
    ran.push(`login ${context.getClass().name}.${context.getHandler().name}`);
    if (this.reflector.get('public', context.getHandler())) return true;
    const request = context.switchToHttp().getRequest();
    request.user = USERS[request.headers.authorization?.slice(7)];
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}

@Injectable()
class RolesGuard {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}

  canActivate(context: any) {
    const role = this.reflector.get('role', context.getHandler());
    return !role || context.switchToHttp().getRequest().user?.role === role;
  }
}

@Injectable()
class ManagerLoginGuard extends LoginGuard {
  canActivate(context: any) {
    return super.canActivate(context) && context.switchToHttp().getRequest().user.role === 'manager';
  }
}

class LimitDto {
  @IsOptional() @IsInt() limit?: number;
}

@McpPermissions('car:read')
@Injectable()
class Cars {
  @McpTool({ description: 'Reads.' })
  read(_input: LimitDto, @CurrentUser() user: any, @McpCtx() context: McpContext) {
    ran.push('read');
    return { id: user.id, permissions: context.permissions };
  }

  @McpPermissions('car:write')
  @McpTool({ description: 'Writes.' })
  write() {
    ran.push('write');
  }
}

@Injectable()
class Office {
  @Public()
  @McpTool({ description: 'Is open.' })
  hours(@Req() request: any, @Headers('x-desk') desk: string, @Ip() ip: string) {
    const { source, server, tool, request: own } = request.mcp;
    return {
      desk,
      ip,
      source,
      server,
      tool,
      isOwn: own === request,
      body: request.body,
      query: request.query,
    };
  }

  @Roles('manager')
  @UseGuards(RolesGuard)
  @McpTool({
    description: 'Is for managers.',
    input: { type: 'object', properties: { user: { type: 'object' } } },
  })
  payroll() {
    ran.push('payroll');
  }
}

const globalLogin = { provide: APP_GUARD, useClass: LoginGuard };
const byKey = (request: any) => USERS[request.headers['x-key']] && { user: USERS[request.headers['x-key']] };
const key = (name: string, headers = {}) => ({ headers: { 'x-key': name, ...headers } });

describe.each(PLATFORMS)('authentication on %s', (platform) => {
  const start = (mcp: AppSpec['mcp'], providers: any[] = [], rest: AppSpec = {}) =>
    startApp({ platform, mcp, providers: [Cars, Office, ...providers], ...rest });

  describe.each<[string, AppSpec['mcp'], any[]]>([
    ['a global guard', {}, [globalLogin]],
    ['auth.guards', { auth: { guards: [LoginGuard] } }, []],
    [
      'a function',
      {
        auth: (request) => byKey({ headers: { 'x-key': request.headers.authorization?.slice(7) } }) ?? false,
      },
      [],
    ],
  ])('by %s', (_name, mcp, providers) => {
    test('a stranger gets 401 for everything, and learns nothing of the tools or their arguments', async () => {
      const { call, rpc, post } = await start(mcp, providers);
      const answers = await Promise.all([
        call('read', { limit: 'x', extra: 1 }),
        call('missing'),
        call('read', [1]),
        rpc('initialize'),
        rpc('tools/list', {}, { modern: true }),
        post({ jsonrpc: '2.0', method: 'notifications/initialized' }),
      ]);
      for (const { status, headers } of answers)
        expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
      expect(ran).not.toContain('read');
    });

    test('permissions add up, hide tools and refuse calls before their arguments are judged', async () => {
      const { call, toolNames, rpc } = await start(mcp, providers);
      expect((await call('read', {}, bearer('viewer'))).data).toEqual({ id: 1, permissions: ['car:read'] });
      expect(await toolNames(bearer('viewer'))).toEqual(['read', 'hours', 'payroll']);
      expect(await toolNames(bearer('manager'))).toEqual(['read', 'write', 'hours', 'payroll']);
      expect(await toolNames(bearer('nobody'))).toEqual(['hours', 'payroll']);
      expect((await rpc('tools/list', {}, { ...bearer('viewer'), modern: true })).result.cacheScope).toBe(
        'private',
      );

      const message = 'Token lacks required scope: car:write.';
      expect(await call('write', { extra: 1 }, bearer('viewer'))).toMatchObject({
        status: 200,
        error: { code: -32000, message },
      });
      expect((await call('write', {}, { ...bearer('viewer'), modern: true })).error).toEqual({
        code: 403,
        message,
      });
      expect(ran).not.toContain('write');
    });

    test('an argument named user never becomes the user', async () => {
      const { call } = await start(mcp, providers);
      expect((await call('payroll', { user: { role: 'manager' } }, bearer('viewer'))).text).toMatch(
        /^PERMISSION_DENIED/,
      );
      expect((await call('payroll', {}, bearer('manager'))).text).toBe('OK');
    });
  });

  test('on a call a global guard runs once, against the tool, so @Public() holds; otherwise against the endpoint', async () => {
    const { call, rpc } = await start({}, [globalLogin]);
    // The boot has asked it whether it admits a stranger.
    expect(ran.splice(0)).toEqual(['login McpController.handle']);
    expect((await call('hours', {}, { headers: { 'x-desk': 'front' }, path: '/mcp?page=2' })).data).toEqual({
      desk: 'front',
      ip: '127.0.0.1',
      source: 'mcp',
      server: 'default',
      tool: 'hours',
      isOwn: true,
      body: {},
      query: {},
    });
    await rpc('tools/list');
    expect(ran).toEqual(['login Office.hours', 'login McpController.handle']);
  });

  test("@Public() on a tool does not open the endpoint's own guards", async () => {
    const { call } = await start({ auth: { guards: [LoginGuard] } });
    expect((await call('hours')).status).toBe(401);
  });

  test('auth: false opens the list and skips no guard or permission of a tool', async () => {
    const { call, toolNames, rpc } = await start({ auth: false }, [globalLogin]);
    expect(await toolNames()).toEqual(['hours', 'payroll']);
    expect((await rpc('server/discover', {}, { modern: true })).result.cacheScope).toBe('public');
    expect((await call('payroll')).status).toBe(401);
    expect((await call('write', {}, bearer('viewer'))).error.code).toBe(-32000);
  });

  test.each([[true], [undefined], [null], ['viewer'], [{}], [{ user: null }], [USERS.manager]])(
    'authenticate giving %j is a refusal',
    async (given) => {
      const { call } = await start({ auth: async () => given });
      expect((await call('hours')).status).toBe(401);
    },
  );

  test('authenticate chooses its refusal with an HttpException, and any other error stays in the log', async () => {
    const { call, rpc, logs } = await start({
      auth: (request) => {
        throw request.headers['x-key'] ? new HttpException({ reason: 'unpaid' }, 402) : new Error('db:5432');
      },
    });
    expect(await call('hours', {}, key('viewer'))).toMatchObject({ status: 402, body: { reason: 'unpaid' } });
    for (const { raw } of [await call('hours'), await rpc('tools/list')])
      expect(raw).toMatch(/^(?!.*5432).*Reference/);
    expect(logs.error.join()).toContain('db:5432');
  });

  test('when a later guard puts another user in place, only what both hold counts', async () => {
    const auth = (request: any) => ({ user: { id: 9 }, permissions: request.headers['x-key'].split(' ') });
    const { call } = await start({ auth }, [globalLogin]);
    const write = async (scopes: string, login: string) =>
      (await call('write', {}, key(scopes, bearer(login).headers))).text;
    expect(await write('car:read car:write', 'viewer')).toBeUndefined();
    expect(await write('car:read', 'manager')).toBeUndefined();
    expect(await write('car:read car:write', 'manager')).toBe('OK');
  });

  test.each<[string, any, any[]]>([
    ['its own guards', { guards: [LoginGuard] }, []],
    ['the global guards', {}, [globalLogin]],
  ])('auth.permissions are needed for everything, where %s authenticate', async (_name, auth, providers) => {
    const { call, rpc } = await start({ auth: { ...auth, permissions: ['car:write'] } }, providers);
    expect((await call('read', {}, bearer('viewer'))).status).toBe(403);
    expect((await rpc('tools/list', {}, bearer('viewer'))).status).toBe(403);
    expect(ran).not.toContain('read');
    expect((await call('read', {}, bearer('manager'))).data.id).toBe(2);
  });

  test('permissionsOf may be asynchronous', async () => {
    const permissionsOf = async (user: any) => (user.role === 'viewer' ? ['car:read', 'car:write'] : []);
    const { call, toolNames } = await start({ auth: byKey, permissionsOf });
    expect((await call('write', {}, key('viewer'))).text).toBe('OK');
    expect(await toolNames(key('manager'))).toEqual(['hours', 'payroll']);
  });

  test('an endpoint guard is taken from the module that provides it, or built with imports', async () => {
    @Injectable()
    class KeyGuard {
      constructor(@Inject('key') private readonly expected: string) {}
      canActivate = (context: any) => context.switchToHttp().getRequest().headers['x-key'] === this.expected;
    }
    @Module({ providers: [{ provide: 'key', useValue: 'provided' }, KeyGuard] })
    class Providing {}
    @Module({ providers: [{ provide: 'key', useValue: 'imported' }], exports: ['key'] })
    class Exporting {}

    const provided = await start({ auth: { guards: [KeyGuard] } }, [], { imports: [Providing] });
    const imported = await start({ auth: { guards: [KeyGuard] }, imports: [Exporting] });
    const statuses = [provided, imported].flatMap(({ call }) =>
      ['provided', 'imported'].map(async (name) => (await call('hours', {}, key(name))).status),
    );
    expect(await Promise.all(statuses)).toEqual([200, 401, 401, 200]);
  });

  test('a guard that answers by itself and never returns refuses the call', async () => {
    const writes = {
      canActivate: (context: any) => (
        context.switchToHttp().getResponse().status(403).send({ message: 'Go away.' }),
        new Promise(() => undefined)
      ),
    };
    const { call } = await start({ auth: false }, [{ provide: APP_GUARD, useValue: writes }]);
    expect((await call('hours')).text).toBe('PERMISSION_DENIED: Go away.');
  });

  test.each([0, 20])(
    "one of the endpoint's guards that answers by itself after %i ms and never returns ends the call",
    async (delay) => {
      const outcomes: string[] = [];
      const canActivate = async (context: any) => {
        if (delay) await sleep(delay);
        context.switchToHttp().getResponse().status(401).send({ message: 'Sign in.' });
        return new Promise<never>(() => undefined);
      };
      const { call } = await start({
        auth: { guards: [{ canActivate }] },
        timeoutMs: 2000,
        onCall: ({ outcome }) => outcomes.push(outcome),
      });
      expect((await call('hours')).body).toEqual({ message: 'Sign in.' });
      await until(() => outcomes.length);
      expect(outcomes).toEqual(['UNAUTHORIZED']);
    },
  );

  describe('replaces', () => {
    @Controller('desk')
    class Desk {
      @McpTool({ description: 'Is a route.' })
      @Get()
      desk(@CurrentUser() user: any) {
        return { id: user.id };
      }

      @UseGuards(ManagerLoginGuard)
      @McpTool({ description: 'Has a subclass of the replaced guard.' })
      @Get('safe')
      safe() {}
    }
    const startReplacing = (auth: object) =>
      start({ auth: { ...auth, replaces: [LoginGuard], loginOnly: [LoginGuard] } }, [globalLogin], {
        controllers: [Desk],
      });

    test("lets a key stand in for the login, on services and routes, and leaves the app's own routes alone", async () => {
      const { call, toolNames, http } = await startReplacing({ authenticate: byKey });
      expect((await call('read', {}, key('viewer'))).data.id).toBe(1);
      expect((await call('desk', {}, key('manager'))).data.id).toBe(2);
      expect(await toolNames(key('viewer'))).toContain('read');
      expect(ran).toEqual(['read']);
      expect((await http('/desk', key('viewer'))).status).toBe(401);
    });

    test('skips no subclass', async () => {
      const { call } = await startReplacing({ authenticate: byKey });
      expect((await call('safe', {}, key('viewer'))).status).toBe(401);
    });

    test('skips nothing until the endpoint has set a user', async () => {
      const { call } = await startReplacing({ guards: [{ canActivate: () => true }] });
      expect((await call('desk')).status).toBe(401);
    });

    test('never skips one of auth.guards', async () => {
      const { call } = await startReplacing({ guards: [LoginGuard] });
      expect((await call('desk')).status).toBe(401);
      ran = [];
      expect((await call('desk', {}, bearer('viewer'))).data.id).toBe(1);
      expect(ran).toEqual(['login McpController.handle', 'login McpController.repeat']);
    });
  });

  test("endpointDecorators give the endpoint's handler metadata and guards", async () => {
    const open = await start({ endpointDecorators: [Public()] }, [globalLogin]);
    expect(await open.toolNames()).toEqual(['hours', 'payroll']);
    expect((await open.call('payroll')).status).toBe(401);

    const { call, rpc } = await start({ endpointDecorators: [Roles('manager'), UseGuards(RolesGuard)] }, [
      globalLogin,
    ]);
    expect((await rpc('tools/list', {}, bearer('viewer'))).status).toBe(403);
    expect((await call('read', {}, bearer('viewer'))).status).toBe(403);
    expect((await call('read', {}, bearer('manager'))).data.id).toBe(2);
  });

  test('a guard finds at request.mcp the permissions of the user whom an earlier guard has set', async () => {
    let seen;
    const canActivate = (context: any) => (seen = context.switchToHttp().getRequest().mcp.permissions);
    const { call } = await start({}, [globalLogin, { provide: APP_GUARD, useValue: { canActivate } }]);
    await call('read', {}, bearer('manager'));
    expect(seen).toEqual(USERS.manager.permissions);
  });

  test('listGuards hide what they would refuse, and no other guard of a tool runs for a list', async () => {
    const { toolNames } = await start({ listGuards: [RolesGuard] }, [globalLogin]);
    ran = [];
    expect(await toolNames(bearer('viewer'))).toEqual(['read', 'hours']);
    expect(await toolNames(bearer('manager'))).toEqual(['read', 'write', 'hours', 'payroll']);
    expect(ran).toEqual(['login McpController.handle', 'login McpController.handle']);
  });
});

test('a guard that reads the arguments as the data of a message does not let the call pass', async () => {
  class Accounts {
    @UseGuards({ canActivate: (context: any) => context.switchToRpc().getData().name !== 'root' })
    @McpTool({ description: 'Removes.' })
    remove(@McpArg('name') name: string) {
      return `removed ${name}`;
    }
  }
  const { call, logs } = await startApp({ providers: [Accounts] });
  expect((await call('remove', { name: 'root' })).text).toMatch(/^INTERNAL_ERROR/);
  expect(logs.error.join()).toContain('switchToHttp().getRequest().body');
});
