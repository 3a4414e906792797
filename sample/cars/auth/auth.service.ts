import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import { Injectable, UnauthorizedException } from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';

const derive = promisify<string, Buffer, number, Buffer>(scrypt);

@Injectable()
export class AuthService {
  private readonly passwords = new Map<string, { salt: Buffer; hash: Buffer }>();

  constructor(private readonly jwt: JwtService) {}

  async resetPassword(username: string): Promise<string> {
    const password = randomBytes(12).toString('base64url');
    const salt = randomBytes(16);
    this.passwords.set(username, { salt, hash: await derive(password, salt, 32) });
    return password;
  }

  /** Returns the user's id. */
  async verify(username: string, password: string): Promise<string> {
    const stored = this.passwords.get(username);
    if (!stored || !timingSafeEqual(stored.hash, await derive(password, stored.salt, 32))) {
      throw new UnauthorizedException('Wrong username or password.');
    }
    return username;
  }

  tokenFor(userId: string): string {
    return this.jwt.sign({ sub: userId });
  }

  async logIn(username: string, password: string): Promise<string> {
    return this.tokenFor(await this.verify(username, password));
  }
}
