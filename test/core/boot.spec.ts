import {
  Controller,
  Inject,
  Injectable,
  Module,
  SetMetadata,
  UseGuards,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import { Test } from '@nestjs/testing';
import { IsString } from 'class-validator';
import {
  McpArg,
  McpExclude,
  McpModule,
  McpPermissions,
  McpPrompt,
  McpResource,
  McpService,
  McpTool,
  McpTools,
  memoryStore,
} from 'nestjs-mcp-tools';
import { closeApps, startApp, wire } from '../support/app.js';

afterEach(closeApps);

class NameDto {
  @IsString() name!: string;
}

@Injectable()
class OpenGuard {
  canActivate() {
    return true;
  }
}

/** A provider with one method `run`, under these decorators (the last is the nearest) and parameter types. */
function serviceWith(decorators: any[], types: unknown[] = [], key = 'run'): any {
  class Service {
    [key]() {
      return 'ran';
    }
  }
  const all = [...decorators, Reflect.metadata('design:paramtypes', types)];
  const descriptor = Reflect.decorate(
    all,
    Service.prototype,
    key,
    Object.getOwnPropertyDescriptor(Service.prototype, key),
  );
  Object.defineProperty(Service.prototype, key, descriptor);
  return Service;
}

const tool = (options = {}) => McpTool({ description: 'Runs.', ...options });
const wrapping: MethodDecorator = (_target, _key, descriptor: any) => {
  const original = descriptor.value;
  descriptor.value = function (...values: unknown[]) {
    return original.apply(this, values);
  };
};

describe('a mistake in a declaration fails the boot, naming the method and the fix', () => {
  @Injectable()
  class NeedyGuard extends OpenGuard {
    constructor(@Inject('absent') readonly absent: unknown) {
      super();
    }
  }

  test.each<[string, any, RegExp]>([
    ['no description', serviceWith([McpTool()]), /Add `description`/],
    ['a name with a space', serviceWith([tool({ name: 'a b' })]), /Give it a `name`/],
    ['an interface as input', serviceWith([tool()], [Object]), /DTO class.*`input`/],
    ['a class imported as a type', serviceWith([tool()], [Function]), /imported as a value/],
    ['a bare string as input', serviceWith([tool()], [String]), /@McpArg/],
    ['two inputs', serviceWith([tool()], [NameDto, NameDto]), /one DTO class/],
    ['an undefined output', serviceWith([tool({ output: [undefined] })]), /circular import/],
    [
      'an undefined permission',
      serviceWith([tool(), McpPermissions(undefined as any)]),
      /@McpPermissions takes/,
    ],
    ['no permission', serviceWith([tool(), McpPermissions()]), /@McpPermissions takes/],
    ['a string for options', serviceWith([McpTool('Runs.' as any)]), /takes an object/],
    ['a misspelt option', serviceWith([tool({ idempotencykey: true })]), /Did you mean `idempotencyKey`/],
    ['guards among the options', serviceWith([tool({ guards: [OpenGuard] })]), /@UseGuards/],
    [
      'a flag read from the environment',
      serviceWith([tool({ enabled: 'false' })]),
      /`enabled` must be true or false/,
    ],
    ['one name to reveal', serviceWith([tool({ reveal: 'apiKey' })]), /`reveal` must be a list/],
    ['a timeout of zero', serviceWith([tool({ timeoutMs: 0 })]), /`timeoutMs` must be a number above 0/],
    ['two outputs', serviceWith([tool({ output: [NameDto, NameDto] })]), /one item of a list/],
    [
      'an unknown cache scope',
      serviceWith([McpResource({ uri: 'a://b', description: 'A.', cache: { scope: 'shared' as any } })]),
      /`cache.scope` must be/,
    ],
    [
      "another library's scopes",
      serviceWith([tool(), SetMetadata('mcp:scopes', ['a'])]),
      /@ToolScopes.*@McpPermissions/,
    ],
    ['a key without a store', serviceWith([tool({ idempotencyKey: true })]), /memoryStore\(\)/],
    ['a guard that is none', serviceWith([tool(), UseGuards(class NoGuard {})]), /NoGuard.*canActivate/s],
    [
      'a wrapper that loses a guard',
      serviceWith([wrapping, tool(), UseGuards(OpenGuard)]),
      /Move that decorator/,
    ],
    [
      'a header on an object',
      serviceWith([
        tool({ input: { type: 'object', properties: { a: { type: 'object', 'x-mcp-header': 'A' } } } }),
      ]),
      /x-mcp-header/,
    ],
    [
      'a URI variable that nothing takes',
      serviceWith([McpResource({ uri: 'a://{id}', description: 'A.' })]),
      /@McpArg\('id'\)/,
    ],
    [
      'an argument that the URI lacks',
      serviceWith([McpResource({ uri: 'a://b', description: 'A.' })], [NameDto]),
      /no \{name\}/,
    ],
    [
      'an unknown completion method',
      serviceWith([McpPrompt({ description: 'A.', complete: { name: 'x' } })], [NameDto]),
      /no method/,
    ],
  ])('%s', async (_name, Service, fix) => {
    const boot = startApp({ providers: [{ provide: 'service', useValue: new Service() }] });
    await expect(boot).rejects.toThrow(/^Service\.run: /);
    await expect(boot).rejects.toThrow(fix);
  });

  test('a guard whose dependency is missing', async () => {
    const Service = serviceWith([tool(), UseGuards(NeedyGuard)]);
    await expect(startApp({ providers: [{ provide: 'service', useValue: new Service() }] })).rejects.toThrow(
      /^Service\.run: the guard NeedyGuard cannot be built\. Make its dependencies available in AppModule/,
    );
    await expect(startApp({ mcp: { auth: { guards: [NeedyGuard] } } })).rejects.toThrow(
      /NeedyGuard.*forRoot\(\{ imports \}\)/,
    );
  });

  test('an @McpArg whose type the compiler does not note', async () => {
    class Service {
      @McpTool({ description: 'Runs.' })
      run(@McpArg('limit') _limit = 20) {}
    }
    await expect(startApp({ providers: [Service] })).rejects.toThrow(
      /^Service\.run: .*'limit'.*`limit: number = 20`/,
    );
  });

  test('an option that @McpTools does not have', async () => {
    @McpTools({ exclude: ['remove'] } as any)
    @Controller()
    class Routes {}
    await expect(startApp({ controllers: [Routes] })).rejects.toThrow(/^Routes: `exclude`.*@McpExclude/);
  });

  test('the module without forRoot', async () => {
    await expect(startApp({ mcp: false, imports: [McpModule] })).rejects.toThrow(/McpModule\.forRoot\(\)/);
  });

  test('a static method', async () => {
    class Service {
      @McpTool({ description: 'Runs.' })
      static run() {}
    }
    await expect(startApp({ providers: [Service] })).rejects.toThrow(/^Service\.run: .*not static/);
  });

  test('a name in both the input and an @McpArg', async () => {
    class Service {
      @McpTool({ description: 'Runs.' })
      run(_input: NameDto, @McpArg('name') _name: string) {}
    }
    await expect(startApp({ providers: [Service] })).rejects.toThrow(/^Service\.run: .*name/);
  });

  test('two tools of one name', async () => {
    @Module({ providers: [serviceWith([tool()])] })
    class Billing {}
    @Module({ providers: [serviceWith([tool({ name: 'run' })], [], 'other')] })
    class Stock {}
    await expect(startApp({ imports: [Billing, Stock] })).rejects.toThrow(
      /"run": Service\.run in Billing, and Service\.other in Stock/,
    );
  });
});

test.each<[object, RegExp]>([
  [{ auht: false }, /`auht` is no option here\. Did you mean `auth`/],
  [{ auth: { gaurds: [OpenGuard] } }, /Did you mean `guards`/],
  [{ guards: [OpenGuard] }, /^McpModule: `guards` is no option here.*`auth: { guards }`/],
  [{ transport: 'sse' }, /`transport` is no option here\. The options are name, version/],
  [{ endpointDecorators: [SetMetadata] }, /`endpointDecorators`.*Call each/],
  [{ allowedOrigins: ['*.example.com'] }, /`allowedOrigins` must be a list of whole origins/],
  [{ auth: true }, /`auth` must be/],
  [{ auth: OpenGuard }, /`auth` is a guard/],
  [{ auth: { guards: [undefined] } }, /`auth.guards` must be/],
  [{ auth: { replaces: [OpenGuard] } }, /skips OpenGuard, and nothing authenticates/],
  [{ endpointDecorators: [McpPermissions('admin')] }, /@McpPermissions.*`auth.permissions`/],
  [{ idempotency: { ttl: 1 } }, /`idempotency.ttl` is no option here\. Did you mean `ttlMs`/],
  [{ callerIdOf: async (user: any) => user.id }, /`callerIdOf` must be a function that is not async/],
  [{ include: [class Elsewhere {}] }, /Elsewhere, which is no module/],
  [{ path: '/:server', servers: { a: {} } }, /Use '\/mcp\/:server'/],
  [{ path: '/mcp', servers: { a: {} } }, /needs a `path` with :server/],
  [{ path: '/mcp/:server' }, /needs `servers`/],
  [{ servers: { a: { atuh: false } } }, /`servers.a.atuh`/],
])('the options %p fail the boot', async (mcp, message) => {
  await expect(startApp({ mcp })).rejects.toThrow(message);
});

test('a server with nothing to serve says where tools are looked for', async () => {
  const empty = await startApp({});
  const filled = await startApp({ providers: [serviceWith([tool()])], mcp: { auth: false } });
  expect([empty.logs.warn, filled.logs.warn]).toEqual([
    [expect.stringMatching(/serves nothing.*providers/)],
    [],
  ]);
});

test('a keyed tool that no caller could own is named at boot', async () => {
  const providers = [serviceWith([tool({ idempotencyKey: true })])];
  const open = await startApp({ providers, mcp: { auth: false, store: memoryStore() } });
  const named = await startApp({
    providers,
    mcp: { auth: false, store: memoryStore(), callerIdOf: () => 'ci' },
  });
  expect([open.logs.warn, named.logs.warn]).toEqual([[expect.stringMatching(/needs an owner.*: run\./)], []]);
});

test('listTools() refuses to answer before the tools are known', async () => {
  const module = await Test.createTestingModule({ imports: [McpModule.forRoot()] }).compile();
  expect(() => module.get(McpService).listTools()).toThrow(/after app\.init/);
});

test('two modules on one path fail the boot, and on two paths both serve', async () => {
  const providers = [serviceWith([tool()])];
  await expect(startApp({ providers, imports: [McpModule.forRoot()] })).rejects.toThrow(
    /Two McpModules serve \/mcp/,
  );
  const { call } = await startApp({
    providers,
    imports: [McpModule.forRoot({ path: 'closed', auth: () => false })],
  });
  expect([(await call('run')).text, (await call('run', {}, { path: '/closed' })).status]).toEqual([
    'ran',
    401,
  ]);
});

test.each([
  ['recordPayment', 'record_payment'],
  ['URLParser', 'url_parser'],
  ['getHTTPSProxy', 'get_https_proxy'],
  ['event-queue', 'event-queue'],
  ['listV2Cars', 'list_v2_cars'],
])('the method %s is the tool %s', async (key, name) => {
  expect(await (await startApp({ providers: [serviceWith([tool()], [], key)] })).toolNames()).toEqual([name]);
});

@Injectable()
class Garage {
  @McpPermissions('car:read')
  @UseGuards(OpenGuard)
  @McpTool({
    description: 'Finds.',
    title: 'Find',
    annotations: { readOnlyHint: true },
    icons: [{ src: 'data:,' }],
    _meta: { a: 1 },
  })
  find(_input: NameDto) {}

  @McpTool({ description: 'Is open.', name: 'garage.hours' })
  hours() {
    return 'always';
  }

  @McpTool({ description: 'Is off.', enabled: false })
  scrap() {}

  @McpExclude()
  @McpTool({ description: 'Is never served.' })
  hidden() {}
}

test('the boot logs each tool, and warns once each of open, unlistable and oddly named ones', async () => {
  const { logs } = await startApp({ providers: [Garage] });
  expect(logs.log.filter((line) => line.includes('} tool'))).toEqual([
    'Mapped {/mcp, find} tool to Garage.find (guards: OpenGuard; permissions: car:read) McpModule',
    'Mapped {/mcp, garage.hours} tool to Garage.hours (guards: none; permissions: none) McpModule',
  ]);
  expect(logs.warn).toEqual([
    expect.stringMatching(/some clients refuse the name "garage.hours"/),
    expect.stringMatching(/^Anyone who reaches \/mcp can call garage.hours\./),
    expect.stringMatching(/can never be listed: find\./),
  ]);
  expect((await startApp({ providers: [serviceWith([tool()])], mcp: { auth: false } })).logs.warn).toEqual(
    [],
  );
});

test('McpService and filter see the same description, and filter replaces `enabled` but not @McpExclude()', async () => {
  const seen: unknown[] = [];
  const filter = (info: any) => seen.push(info) > 0 && info.name !== 'garage.hours';
  const { app, call, tools } = await startApp({
    providers: [Garage],
    mcp: { filter, auth: () => ({ user: {}, permissions: ['car:read'] }) },
    setup: (app) => app.setGlobalPrefix('api'),
    path: '/api/mcp',
  });
  const service = app.get(McpService);
  expect(service.path).toBe('/api/mcp');
  expect(service.listTools()).toEqual([seen[0], seen[2]]);
  expect(seen[0]).toEqual({
    name: 'find',
    description: 'Finds.',
    inputSchema: expect.objectContaining({ type: 'object', required: ['name'] }),
    annotations: { readOnlyHint: true },
    toolset: 'garage',
    enabled: true,
    permissions: ['car:read'],
    guards: ['OpenGuard'],
    handler: 'Garage.find',
    server: 'default',
  });
  expect(await tools()).toMatchObject([
    { name: 'find', title: 'Find', icons: [{ src: 'data:,' }], _meta: { a: 1 } },
    { name: 'scrap' },
  ]);
  expect((await call('garage.hours')).error.code).toBe(-32602);
});

test('a subclass serves what it inherits, under its own permissions too, but not what it overrides', async () => {
  @McpPermissions('branch')
  class Branch extends Garage {
    hours() {
      return 'never';
    }
  }
  const { app } = await startApp({ providers: [Branch] });
  expect(app.get(McpService).listTools()).toMatchObject([
    { handler: 'Branch.find', permissions: ['branch', 'car:read'], guards: ['OpenGuard'] },
  ]);
});

describe('forRootAsync, under Test.createTestingModule', () => {
  @Injectable()
  class Config {
    async createMcpOptions() {
      return { name: 'configured' };
    }
  }
  @Module({ providers: [Config], exports: [Config] })
  class ConfigModule {}

  test.each([
    [
      'useFactory',
      {
        imports: [ConfigModule],
        inject: [Config],
        useFactory: (config: Config) => config.createMcpOptions(),
      },
    ],
    ['useClass', { useClass: Config }],
    ['useExisting', { imports: [ConfigModule], useExisting: Config }],
  ])('takes its options by %s', async (_name, options) => {
    const module = await Test.createTestingModule({
      imports: [McpModule.forRootAsync({ path: '/tools', ...options })],
      providers: [Garage],
    }).compile();
    const app = module.createNestApplication({ logger: false });
    await app.listen(0, '127.0.0.1');
    const { rpc, call } = wire(await app.getUrl(), '/tools');
    expect([(await rpc('initialize')).result.serverInfo.name, (await call('garage.hours')).text]).toEqual([
      'configured',
      'always',
    ]);
    await app.close();
  });

  test('refuses options that belong in the factory', () => {
    expect(() => McpModule.forRootAsync({ useClass: Config, auth: false } as any)).toThrow(
      /Return it from the factory/,
    );
  });
});

test('an app context without HTTP boots, and can list its tools', async () => {
  @Module({ imports: [McpModule.forRoot()], providers: [Garage] })
  class Worker {}
  const context = await NestFactory.createApplicationContext(Worker, { logger: false });
  expect(context.get(McpService).listTools()).toHaveLength(2);
  await context.close();
});

describe('a release of Nest that lacks a private member fails the boot, naming it', () => {
  it('of a provider', async () => {
    const { prototype } = InstanceWrapper;
    const descriptor = Object.getOwnPropertyDescriptor(prototype, 'isFactory')!;
    Reflect.deleteProperty(prototype, 'isFactory');
    try {
      await expect(startApp({ mcp: { auth: false } })).rejects.toThrow(
        'This release of Nest lacks isFactory',
      );
    } finally {
      Object.defineProperty(prototype, 'isFactory', descriptor);
    }
  });

  it('of a pipe', async () => {
    const pipe = new ValidationPipe({ whitelist: true });
    Reflect.deleteProperty(pipe, 'validatorOptions');
    const providers = [serviceWith([tool(), UsePipes(pipe)], [NameDto])];
    await expect(startApp({ providers, mcp: { auth: false } })).rejects.toThrow('lacks validatorOptions');
  });
});
