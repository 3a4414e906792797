import { AbilityBuilder, createMongoAbility, subject } from '@casl/ability';
import {
  Body,
  Controller,
  Get,
  Inject,
  Injectable,
  Param,
  Patch,
  Req,
  SetMetadata,
  UseGuards,
} from '@nestjs/common';
import { APP_GUARD, Reflector } from '@nestjs/core';
import { JwtService } from '@nestjs/jwt';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { McpArg } from 'nestjs-mcp-tools';
import { HeaderAPIKeyStrategy } from 'passport-headerapikey';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { bearer, closeApps, PLATFORMS, startApp } from '../../support/app.js';
import { Tool } from '../support.js';

afterEach(closeApps);

const SECRET = 'a secret that only this test knows';
const as = (id: string, secret = SECRET) => bearer(new JwtService({ secret }).sign({ sub: id }));
const withKey = (key: string) => ({ headers: { 'x-api-key': key } });

let verified = 0;
beforeEach(() => void (verified = 0));

@Injectable()
class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: SECRET });
  }
  validate({ sub }: any) {
    verified++;
    return { id: sub };
  }
}

@Injectable()
class KeyStrategy extends PassportStrategy(HeaderAPIKeyStrategy, 'key') {
  constructor() {
    super({ header: 'x-api-key', prefix: '' }, false);
  }
  validate(key: string) {
    verified++;
    return key === 'valid-key' && { id: 'integration' };
  }
}

const OWNERS: Record<string, string> = { a: 'author', b: 'editor' };

@Injectable()
class PoliciesGuard {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}
  canActivate(context: any) {
    const { user, params, body } = context.switchToHttp().getRequest();
    const { can, cannot, build } = new AbilityBuilder(createMongoAbility);
    can('update', 'Article', user.id === 'editor' ? {} : { ownerId: user.id });
    if (user.id !== 'editor') cannot('update', 'Article', ['state']);
    const article = subject('Article', { ownerId: OWNERS[params.id] });
    const action = this.reflector.get('action', context.getHandler());
    return Object.keys(body).every((field) => build().can(action, article, field));
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  const providers = [JwtStrategy, KeyStrategy];

  @Controller()
  class Me {
    @Tool(Get('me')) route(@Req() request: any) {
      return request.user.id;
    }
    @Tool() service(@Req() request: any) {
      return request.user.id;
    }
  }

  test.each(['route', 'service'])("a global JWT guard judges a %s's call once", async (name) => {
    const guard = { provide: APP_GUARD, useClass: AuthGuard('jwt') };
    const { call } = await startApp({ platform, controllers: [Me], providers: [...providers, guard] });
    expect((await call(name, {}, as('author'))).text).toBe('author');
    expect(verified).toBe(1);
    for (const sending of [{}, as('author', 'another secret')]) {
      const { status, headers } = await call(name, { user: { id: 'editor' } }, sending);
      expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
    }
  });

  test.each(['route', 'service'])(
    "a controller's guard of two strategies takes a key or a token for a %s",
    async (name) => {
      @Controller()
      @UseGuards(AuthGuard(['key', 'jwt']))
      class Guarded extends Me {}
      const { call } = await startApp({ platform, controllers: [Guarded], providers });
      expect((await call(name, {}, withKey('valid-key'))).text).toBe('integration');
      expect((await call(name, {}, as('author'))).text).toBe('author');
      expect((await call(name, {}, withKey('wrong-key'))).status).toBe(401);
    },
  );

  test.each(['route', 'service'])("the endpoint's API-key guard gives a %s its user", async (name) => {
    const { call } = await startApp({
      platform,
      controllers: [Me],
      providers,
      mcp: { auth: { guards: [AuthGuard('key')] } },
    });
    expect((await call(name, {}, withKey('valid-key'))).text).toBe('integration');
    expect(verified).toBe(name === 'route' ? 2 : 1);
    expect((await call(name)).status).toBe(401);
  });

  test.each(['route', 'service'])("a CASL guard judges a %s's subject and fields", async (name) => {
    @Controller('articles')
    @UseGuards(AuthGuard('jwt'), PoliciesGuard)
    class Articles {
      @Tool(Patch(':id'))
      @SetMetadata('action', 'update')
      route(@Param('id') _id: string, @Body('title') _title: string, @Body('state') _state: string) {}

      @Tool()
      @SetMetadata('action', 'update')
      service(
        @McpArg('id') _id: string,
        @McpArg('title') _title: string,
        @McpArg('state', { optional: true }) _state: string,
      ) {}
    }
    const { call } = await startApp({ platform, controllers: [Articles], providers });
    const allows = async (user: string, args: object) =>
      (await call(name, { title: 'New', ...args }, as(user))).text.split(':')[0];
    expect([
      await allows('author', { id: 'a' }),
      await allows('author', { id: 'b' }),
      await allows('author', { id: 'a', state: 'live' }),
      await allows('editor', { id: 'a', state: 'live' }),
    ]).toEqual(['OK', 'PERMISSION_DENIED', 'PERMISSION_DENIED', 'OK']);
  });
});
