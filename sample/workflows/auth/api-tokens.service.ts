import { hash, randomBytes } from 'node:crypto';
import { ForbiddenException, Injectable, NotFoundException } from '@nestjs/common';
import { JwtService } from '@nestjs/jwt';
import { InjectRepository } from '@nestjs/typeorm';
import { IsNull, Repository } from 'typeorm';
import { ApiToken } from './api-token.entity.js';
import type { Caller, Scope } from './caller.js';

export interface IssuedToken {
  id: number;
  /** Shown once. Only its hash is stored. */
  token: string;
}

const STORED_PREFIX = 'wfk_';

@Injectable()
export class ApiTokensService {
  constructor(
    @InjectRepository(ApiToken) private readonly tokens: Repository<ApiToken>,
    private readonly jwt: JwtService,
  ) {}

  async issue(
    { userId, workspaceId, scopes: held }: Caller,
    name: string,
    scopes: Scope[],
  ): Promise<IssuedToken> {
    const beyond = scopes.filter((scope) => !held.includes(scope));
    if (beyond.length > 0) throw new ForbiddenException(`You cannot grant ${beyond.join(', ')}.`);

    const token = STORED_PREFIX + randomBytes(32).toString('base64url');
    const stored = {
      userId,
      workspaceId,
      name,
      scopes,
      prefix: token.slice(0, 10),
      hash: hash('sha256', token),
    };
    const { id } = await this.tokens.save(stored);
    return { id, token };
  }

  async revoke({ userId, workspaceId }: Caller, id: number): Promise<void> {
    const { affected } = await this.tokens.update({ id, userId, workspaceId }, { revokedAt: new Date() });
    if (!affected) throw new NotFoundException(`You have no token with the id ${id}.`);
  }

  /** A token that lasts a minute and is not stored, for a caller whom the app has already identified. */
  issueShortLived({ userId, workspaceId, scopes, tokenId }: Caller): string {
    return this.jwt.sign({ userId, workspaceId, scopes, tokenId });
  }

  async callerOf(token: string): Promise<Caller | null> {
    if (!token.startsWith(STORED_PREFIX)) return this.jwt.verifyAsync<Caller>(token).catch(() => null);
    const found = await this.tokens.findOneBy({ hash: hash('sha256', token), revokedAt: IsNull() });
    return (
      found && {
        userId: found.userId,
        workspaceId: found.workspaceId,
        scopes: found.scopes,
        tokenId: found.id,
      }
    );
  }

  get(id: number): Promise<ApiToken> {
    return this.tokens.findOneByOrFail({ id });
  }
}
