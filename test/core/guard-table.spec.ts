// Crosses each kind of provider with each place where a guard can stand.
import { Controller, Get, Inject, Injectable, Module, Scope, UseGuards } from '@nestjs/common';
import { APP_GUARD, REQUEST } from '@nestjs/core';
import { McpTool } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp } from '../support/app.js';

afterEach(closeApps);

@Injectable()
class Rules {
  allows(request: any) {
    return request.headers['x-allow'] === 'yes';
  }
}

let guardRuns = 0;

/** It needs a service of the module in which it is used. */
@Injectable()
class HeaderGuard {
  constructor(@Inject(Rules) private readonly rules: Rules) {}

  canActivate(context: any) {
    guardRuns++;
    return this.rules.allows(context.switchToHttp().getRequest());
  }
}

@Injectable({ scope: Scope.REQUEST })
class ScopedGuard {
  constructor(
    @Inject(Rules) private readonly rules: Rules,
    @Inject(REQUEST) private readonly request: any,
  ) {}

  async canActivate() {
    guardRuns++;
    return this.rules.allows(this.request);
  }
}

const KINDS: Record<
  string,
  { scope?: Scope; controller?: boolean; route?: boolean; provide?: (type: any) => any[] }
> = {
  class: {},
  useClass: { provide: (type) => [{ provide: 'host', useClass: type }] },
  useValue: { provide: (type) => [{ provide: 'host', useValue: new type() }] },
  useFactory: { provide: (type) => [{ provide: 'host', useFactory: async () => new type() }] },
  useExisting: { provide: (type) => [type, { provide: 'alias', useExisting: type }] },
  'request-scoped': { scope: Scope.REQUEST },
  transient: { scope: Scope.TRANSIENT },
  'scoped factory': {
    provide: (type) => [{ provide: type, scope: Scope.REQUEST, useFactory: () => new type() }],
  },
  controller: { controller: true },
  route: { controller: true, route: true },
  'request-scoped route': { controller: true, route: true, scope: Scope.REQUEST },
};

const PLACES: Record<
  string,
  { onClass?: any; onParent?: any; onMethod?: any; provider?: any; setup?: any; auth?: any }
> = {
  APP_GUARD: { provider: { provide: APP_GUARD, useClass: HeaderGuard } },
  'request-scoped APP_GUARD': {
    provider: { provide: APP_GUARD, useClass: ScopedGuard, scope: Scope.REQUEST },
  },
  useGlobalGuards: { setup: (app: any) => app.useGlobalGuards(new HeaderGuard(new Rules())) },
  'auth.guards': { provider: HeaderGuard, auth: { guards: [HeaderGuard] } },
  class: { onClass: HeaderGuard },
  'parent class': { onParent: HeaderGuard },
  method: { onMethod: HeaderGuard },
  'method, as an instance': { onMethod: new HeaderGuard(new Rules()) },
  'method, request-scoped': { onMethod: ScopedGuard },
};

const maybe = (guard: any): any => (guard ? UseGuards(guard) : () => undefined);
const cells = Object.keys(KINDS).flatMap((kind) => Object.keys(PLACES).map((place) => [kind, place]));

describe.each(PLATFORMS)('on %s', (platform) => {
  test.each(cells)('a refusing guard stops the method: %s, guard on %s', async (kindName, placeName) => {
    const [kind, place] = [KINDS[kindName], PLACES[placeName]];
    let methodRuns = 0;

    @maybe(place.onParent)
    class Parent {}

    @maybe(place.onClass)
    @(kind.controller ? Controller({ path: 'host', scope: kind.scope }) : Injectable({ scope: kind.scope }))
    class Host extends Parent {
      private readonly built = 'built';

      @McpTool({ description: 'Runs.' })
      @maybe(place.onMethod)
      @(kind.route ? Get() : maybe(undefined))
      run() {
        methodRuns++;
        return this.built;
      }
    }

    @Module({
      controllers: kind.controller ? [Host] : [],
      providers: [
        Rules,
        ...(kind.controller ? [] : (kind.provide?.(Host) ?? [Host])),
        ...(place.provider ? [place.provider] : []),
      ],
    })
    class FeatureModule {}

    const { call } = await startApp({
      platform,
      imports: [FeatureModule],
      setup: place.setup,
      mcp: { auth: place.auth ?? false },
    });
    guardRuns = 0;

    const refused = await call('run', {});
    expect(place.auth ? refused.status : refused.text).toEqual(
      place.auth ? 401 : 'PERMISSION_DENIED: Forbidden resource',
    );
    expect([guardRuns, methodRuns]).toEqual([1, 0]);

    expect((await call('run', {}, { headers: { 'x-allow': 'yes' } })).text).toBe('built');
    // `auth.guards` run again on a route's own request.
    expect([guardRuns, methodRuns]).toEqual([place.auth && kind.route ? 3 : 2, 1]);
  });
});
