// A hand-written login is never skipped without the app's say, since it may also check the account.
import { Controller, Get, Injectable, UnauthorizedException, UseGuards } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { Tool } from '../existing-app/support.js';
import { type AppSpec, closeApps, PLATFORMS, startApp } from '../support/app.js';
import {
  actAs,
  apiKey,
  authenticate,
  globalGuards,
  oauth,
  requestOf,
  TokenLogin,
  useIssuer,
} from './support/logins.js';
import { bootOf, KINDS, verdict } from './support/verdicts.js';

useIssuer();
afterEach(closeApps);

@Controller()
class Plain {
  @Tool(Get('plain')) route() {}
  @Tool() service() {}
}

const mayEnter = (user: any) => !user.suspended;

const replacing = (Guard: any, auth = {}): AppSpec => ({
  controllers: [Plain],
  providers: [{ provide: 'policy', useValue: mayEnter }, ...globalGuards(Guard)],
  mcp: { auth: { authenticate, replaces: [Guard], ...auth } },
});

@Injectable()
class ChecksItself extends TokenLogin {
  override async canActivate(context: any) {
    await super.canActivate(context);
    if (requestOf(context).user.suspended) throw new UnauthorizedException();
    return true;
  }
}

@Injectable()
class ChecksInFunction extends TokenLogin {
  override async canActivate(context: any) {
    await super.canActivate(context);
    if (!mayEnter(requestOf(context).user)) throw new UnauthorizedException();
    return true;
  }
}

@Injectable()
class ChecksThroughModuleRef extends TokenLogin {
  constructor(private readonly moduleRef: ModuleRef) {
    super();
  }
  override async canActivate(context: any) {
    await super.canActivate(context);
    if (!this.moduleRef.get('policy')(requestOf(context).user)) throw new UnauthorizedException();
    return true;
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  describe.each([ChecksItself, ChecksInFunction, ChecksThroughModuleRef])('%p', (Login) => {
    test.each<[string, () => AppSpec, RegExp]>([
      ['`replaces` names it', () => replacing(Login), /Plain\.route.*`auth.replaces` skips/],
      [
        'an OAuth token stands in for it',
        () => ({ controllers: [Plain], mcp: { auth: { guards: [Login], oauth: oauth() } } }),
        /Plain\.route.*an OAuth token gets past/,
      ],
      [
        'all tools come from `toolsOf`',
        () => {
          const { providers, mcp } = replacing(Login);
          return { providers, mcp: { ...mcp, toolsOf: () => [] } };
        },
        /`auth.replaces` skips/,
      ],
      [
        'it is replaced in `endpointDecorators`',
        () => ({
          controllers: [Plain],
          mcp: { auth: { authenticate, replaces: [Login] }, endpointDecorators: [UseGuards(Login)] },
        }),
        /`auth.replaces` skips/,
      ],
    ])('fails the boot where %s', async (_where, spec, place) => {
      const message = await bootOf({ platform, ...spec() });
      expect(message).toMatch(place);
      for (const fix of ['auth.actAs', `auth.loginOnly: [${Login.name}]`]) expect(message).toContain(fix);
    });

    test.each([
      [{ actAs }, 'UNAUTHORIZED'],
      [{ loginOnly: [Login] }, 'OK'],
    ])('boots without a warning, given %p', async (fix, whenSuspended) => {
      const { call, logs } = await startApp({ platform, ...replacing(Login, fix) });
      expect(logs.warn).toEqual([]);
      for (const name of KINDS) {
        const as = (id: string) => verdict(call(name, {}, { headers: apiKey(id) }));
        expect([await as('member'), await as('suspended')]).toEqual(['OK', whenSuspended]);
      }
    });
  });
});

test('the user of a login that is not skipped is checked, and the boot says nothing', async () => {
  const mcp = { auth: { guards: [ChecksItself], replaces: [ChecksItself] } };
  const { call, logs } = await startApp({ ...replacing(ChecksItself), mcp });
  const as = (id: string) => verdict(call('route', {}, { headers: actAs({ id }) }));
  expect([await as('member'), await as('suspended'), logs.warn]).toEqual(['OK', 'UNAUTHORIZED', []]);
});
