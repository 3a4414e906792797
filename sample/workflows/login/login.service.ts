import { Injectable } from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';
import { InjectRepository } from '@nestjs/typeorm';
import type { Request } from 'express';
import { Repository } from 'typeorm';
import { User } from '../accounts/accounts.entities.js';
import { SCOPES, type Caller } from '../auth/caller.js';
import { isPassword } from './password.js';

export const SESSION_COOKIE = 'workflows_session';

@Injectable()
export class LoginService {
  constructor(
    @InjectRepository(User) private readonly users: Repository<User>,
    private readonly jwt: JwtService,
  ) {}

  /** Returns the value of the session cookie, or nothing for a wrong email or password. */
  async signIn(email: string, password: string): Promise<string | undefined> {
    const user = await this.users.findOne({
      where: { email: email.toLowerCase() },
      select: { id: true, passwordHash: true },
    });
    const matches = await isPassword(password, user?.passwordHash);
    return user && matches ? this.jwt.signAsync({ sub: user.id }) : undefined;
  }

  signedInUserId(request: Request): Promise<string | undefined> {
    return this.jwt.verifyAsync<{ sub: string }>(request.cookies[SESSION_COOKIE]).then(
      ({ sub }) => sub,
      () => undefined,
    );
  }

  /** Every user of the sample owns a workspace, and so has every scope. */
  async callerOf(id: string): Promise<(Caller & { email: string }) | null> {
    const user = await this.users.findOneBy({ id });
    return user && { userId: id, email: user.email, workspaceId: user.workspaceId, scopes: [...SCOPES] };
  }
}
