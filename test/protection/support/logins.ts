// The users of the apps under test, and each way in which they prove who they are.
import { Inject, Injectable, SetMetadata, UnauthorizedException } from '@nestjs/common';
import { APP_GUARD, Reflector } from '@nestjs/core';
import { JwtService } from '@nestjs/jwt';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { createSecretKey, generateKeyPairSync } from 'node:crypto';
import { SignJWT } from 'jose';
import { externalIssuer } from 'nestjs-mcp-tools/oauth';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { closeServers, serve } from '../../oauth/support/loopback.js';

const permissions = ['read', 'write'];
const USERS = {
  admin: { id: 'admin', role: 'admin', tenant: 'north', permissions },
  member: { id: 'member', role: 'member', tenant: 'north', permissions },
  outsider: { id: 'outsider', role: 'admin', tenant: 'south', permissions },
  suspended: { id: 'suspended', role: 'admin', tenant: 'north', permissions, suspended: true },
};
export type UserId = keyof typeof USERS;
export type Headers = Record<string, string>;

/** A new object each time, as a database gives. */
export const loadUser = (id: unknown): any => structuredClone(USERS[id as UserId]);

const SECRET = 'a secret that only these tests know';
const jwt = new JwtService({ secret: createSecretKey(Buffer.from(SECRET)) as never });

export const appToken = (id: string): Headers => ({ authorization: `Bearer ${jwt.sign({ sub: id })}` });
export const actAs = (user: any) => appToken(user.id);

export function userOfToken({ headers }: any) {
  try {
    return loadUser(jwt.verify(headers.authorization.slice('Bearer '.length)).sub);
  } catch {
    return undefined;
  }
}

export const apiKey = (id: string): Headers => ({ 'x-api-key': `key-of-${id}` });

export function authenticate({ headers }: any) {
  const user = loadUser(headers['x-api-key']?.replace('key-of-', ''));
  return user && { user };
}

const RESOURCE = 'https://notes.example/mcp';
const issuerKeys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
let issuer: string;

/** Publishes an OAuth issuer's key for the tests of this file. */
export function useIssuer() {
  beforeAll(async () => {
    const keys = JSON.stringify({ keys: [issuerKeys.publicKey.export({ format: 'jwk' })] });
    issuer = await serve((_request, response) => response.end(keys));
  });
  afterAll(closeServers);
}

export const oauth = (userOf = loadUser) =>
  externalIssuer({
    resource: RESOURCE,
    issuer,
    jwksUri: `${issuer}/keys`,
    scopes: { read: 'Read notes', write: 'Write notes' },
    defaultScope: 'read',
    userOf: ({ sub }) => userOf(sub),
  });

export async function oauthToken(sub: string, scope = 'read write'): Promise<Headers> {
  const token = new SignJWT({ iss: issuer, aud: RESOURCE, sub, scope }).setProtectedHeader({ alg: 'ES256' });
  return { authorization: `Bearer ${await token.setExpirationTime('1h').sign(issuerKeys.privateKey)}` };
}

/** The credentials that the app's own login does not know, each with the `auth` that accepts it. */
export const STAND_INS = [
  { by: 'an API key', auth: () => ({ authenticate }), as: async (id: UserId) => apiKey(id) },
  { by: 'OAuth', auth: () => ({ oauth: oauth() }), as: (id: UserId) => oauthToken(id) },
];

export const requestOf = (context: any) => context.switchToHttp().getRequest();
export const globalGuards = (...guards: any[]) =>
  guards.map((useClass) => ({ provide: APP_GUARD, useClass }));

export const Roles = (...roles: string[]) => SetMetadata('roles', roles);
export const Public = () => SetMetadata('public', true);

const declared = (key: string, context: any) =>
  new Reflector().getAllAndOverride(key, [context.getHandler(), context.getClass()]);
export const isPublic = (context: any): boolean => declared('public', context) === true;
export const hasRole = (context: any, user = requestOf(context).user): boolean =>
  declared('roles', context)?.includes(user?.role) ?? true;

@Injectable()
export class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: SECRET });
  }
  validate({ sub }: any) {
    return loadUser(sub);
  }
}

@Injectable()
export class PassportLogin extends AuthGuard('jwt') {
  override async canActivate(context: any) {
    return isPublic(context) || ((await super.canActivate(context)) as boolean);
  }
}

@Injectable()
export class TokenLogin {
  async canActivate(context: any) {
    if (isPublic(context)) return true;
    const request = requestOf(context);
    request.user = userOfToken(request);
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}

export const LOGINS: { login: string; Login: typeof TokenLogin }[] = [
  { login: "Passport's guard", Login: PassportLogin as never },
  { login: 'a hand-written guard', Login: TokenLogin },
];

@Injectable()
export class RolesGuard {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}
  canActivate(context: any) {
    const roles = this.reflector.getAllAndOverride('roles', [context.getHandler(), context.getClass()]);
    return roles?.includes(requestOf(context).user?.role) ?? true;
  }
}
