import { Controller, Get, Inject, Injectable, Scope, UseGuards, UseInterceptors } from '@nestjs/common';
import { ContextIdFactory, INQUIRER, REQUEST } from '@nestjs/core';
import { McpArg } from 'nestjs-mcp-tools';
import { map } from 'rxjs';
import { closeApps, PLATFORMS, sleep, startApp, type TestApp } from '../../support/app.js';
import { Tool } from '../support.js';

afterEach(async () => {
  ContextIdFactory.apply(undefined as never);
  await closeApps();
});

const as = (tenant: string) => ({ headers: { 'x-tenant': tenant } });

/** A route and a service method that both give `provider.read()`, after a pause in which other calls run. */
function readersOf(provider: any) {
  class Reader {
    constructor(@Inject(provider) private readonly source: any) {}
    async read() {
      await sleep(2);
      return this.source.read();
    }
  }
  @Controller()
  class Routes extends Reader {
    @Tool(Get('read')) route() {
      return this.read();
    }
  }
  @Injectable()
  class Service extends Reader {
    @Tool() service() {
      return this.read();
    }
  }
  return { controllers: [Routes], providers: [Service, provider] };
}

async function expectOwnTenants({ call }: TestApp, callers: number) {
  const tenants = Array.from({ length: callers }, (_, at) => `tenant-${at}`);
  const answers = await Promise.all(
    tenants.map((tenant, at) => call(at % 2 ? 'route' : 'service', {}, as(tenant))),
  );
  expect(answers.map(({ text }) => text)).toEqual(tenants);
}

@Injectable({ scope: Scope.REQUEST })
class Holder {
  tenant = 'nobody';
  read() {
    return this.tenant;
  }
}

@Injectable()
class Filler {
  constructor(@Inject(Holder) private readonly holder: Holder) {}
  use(request: any, _response: unknown, next: () => void) {
    this.holder.tenant = request.headers['x-tenant'];
    next();
  }
  canActivate(context: any) {
    const request = context.switchToHttp().getRequest();
    this.holder.tenant = request.headers['x-tenant'];
    request.user = { id: this.holder.tenant };
    return true;
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  test('of 200 concurrent callers, none sees the request-scoped tenant of another', async () => {
    @Injectable({ scope: Scope.REQUEST })
    class Tenant {
      constructor(@Inject(REQUEST) private readonly request: any) {}
      read() {
        return this.request.headers['x-tenant'];
      }
    }
    await expectOwnTenants(await startApp({ platform, ...readersOf(Tenant) }), 200);
  });

  test('a request-scoped holder keeps what middleware put in it', async () => {
    const configure = (consumer: any) => consumer.apply(Filler).forRoutes('{*path}');
    await expectOwnTenants(await startApp({ platform, ...readersOf(Holder), configure }), 20);
  });

  test('a request-scoped holder keeps what a global guard put in it', async () => {
    const { controllers, providers } = readersOf(Holder);
    const guard = { provide: 'APP_GUARD', useClass: Filler, scope: Scope.REQUEST };
    await expectOwnTenants(await startApp({ platform, controllers, providers: [...providers, guard] }), 20);
  });

  test("a request-scoped holder keeps what the endpoint's guard put in it", async () => {
    const { controllers, providers } = readersOf(Holder);
    const mcp = { auth: { guards: [Filler] } };
    await expectOwnTenants(
      await startApp({ platform, controllers, providers: [...providers, Filler], mcp }),
      20,
    );
  });

  test("REQUEST is the method's own request, though middleware and authentication had the endpoint's", async () => {
    @Injectable({ scope: Scope.REQUEST })
    class Echo {
      constructor(@Inject(REQUEST) readonly request: any) {}
      use(_request: unknown, _response: unknown, next: () => void) {
        next();
      }
      canActivate = () => true;
    }
    @Controller()
    class Both {
      constructor(@Inject(Echo) private readonly echo: Echo) {}
      @Tool(Get('cars/:id')) route() {
        return this.echo.request.params;
      }
      @Tool() service(@McpArg('id') _id: number) {
        return this.echo.request.params;
      }
    }
    const { call } = await startApp({
      platform,
      controllers: [Both],
      providers: [Echo],
      configure: (consumer) => consumer.apply(Echo).forRoutes('mcp'),
      mcp: { auth: { guards: [Echo] } },
    });
    for (const name of ['route', 'service']) expect((await call(name, { id: 7 })).data).toEqual({ id: '7' });
  });

  test('a guard, an interceptor and the method share one instance, built once for the call', async () => {
    let built = 0;
    @Injectable({ scope: Scope.REQUEST })
    class Unit {
      readonly steps = [`unit ${++built}`];
    }
    @Injectable()
    class Around {
      constructor(@Inject(Unit) private readonly unit: Unit) {}
      canActivate = () => this.unit.steps.push('guard') > 0;
      intercept = (_context: unknown, next: any) => next.handle().pipe(map(() => this.unit.steps.join()));
    }
    @Controller()
    @UseGuards(Around)
    @UseInterceptors(Around)
    class Both {
      constructor(@Inject(Unit) private readonly unit: Unit) {}
      @Tool(Get('a')) route() {
        this.unit.steps.push('route');
      }
      @Tool() service() {
        this.unit.steps.push('service');
      }
    }
    const { call } = await startApp({ platform, controllers: [Both], providers: [Unit] });
    expect((await call('route')).text).toBe('unit 1,guard,route');
    expect((await call('service')).text).toBe('unit 2,guard,service');
  });

  test("a durable provider is built once for each tenant, from the strategy's payload, and shared with HTTP", async () => {
    const subtrees = new Map<string, any>();
    ContextIdFactory.apply({
      attach(contextId, request: any) {
        const tenant = request.headers['x-tenant'];
        if (!subtrees.has(tenant)) subtrees.set(tenant, ContextIdFactory.create());
        return {
          resolve: (info) => (info.isTreeDurable ? subtrees.get(tenant) : contextId),
          payload: { tenant },
        };
      },
    });
    let built = 0;
    @Injectable({ scope: Scope.REQUEST, durable: true })
    class Connection {
      private readonly number = ++built;
      constructor(@Inject(REQUEST) private readonly payload: any) {}
      read() {
        return `${JSON.stringify(this.payload)} ${this.number}`;
      }
    }
    const { call, http } = await startApp({ platform, ...readersOf(Connection) });
    const texts = [
      (await call('service', {}, as('a'))).text,
      (await call('route', {}, as('b'))).text,
      (await call('route', {}, as('a'))).text,
      (await call('service', {}, as('b'))).text,
      (await http('/read', as('a'))).raw,
    ];
    const [a, b] = ['{"tenant":"a"} 1', '{"tenant":"b"} 2'];
    expect(texts).toEqual([a, b, a, b, a]);
  });

  test('a transient provider belongs to the class that injects it', async () => {
    @Injectable({ scope: Scope.TRANSIENT })
    class Named {
      private reads = 0;
      constructor(@Inject(INQUIRER) private readonly owner: object) {}
      read() {
        return `${this.owner.constructor.name} ${++this.reads}`;
      }
    }
    const { call } = await startApp({ platform, ...readersOf(Named) });
    const texts = [];
    for (const name of ['route', 'service', 'route']) texts.push((await call(name)).text);
    expect(texts).toEqual(['Routes 1', 'Service 1', 'Routes 2']);
  });

  test('a transient guard keeps its state from call to call', async () => {
    @Injectable({ scope: Scope.TRANSIENT })
    class TwiceOnly {
      private left = 2;
      canActivate() {
        return this.left-- > 0;
      }
    }
    @Controller()
    class Limited {
      @Tool(Get('limited')) @UseGuards(TwiceOnly) route() {}
    }
    const { call } = await startApp({ platform, controllers: [Limited] });
    const texts = [];
    for (let at = 0; at < 3; at++) texts.push((await call('route')).text);
    expect(texts).toEqual(['OK', 'OK', 'PERMISSION_DENIED: Forbidden resource']);
  });
});
