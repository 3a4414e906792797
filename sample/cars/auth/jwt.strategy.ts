import { randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { PassportStrategy } from '@nestjs/passport';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { USERS, type User } from './user.js';

/** New at every start, so that no token can be made from this source. */
export const JWT_SECRET = randomBytes(32);

@Injectable()
export class JwtStrategy extends PassportStrategy(Strategy) {
  constructor() {
    super({
      jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(),
      secretOrKey: JWT_SECRET,
      algorithms: ['HS256'],
    });
  }

  validate(claims: { sub: string }): User | undefined {
    return USERS.find((user) => user.id === claims.sub);
  }
}
