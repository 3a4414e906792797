import { hash, randomBytes } from 'node:crypto';
import { ForbiddenException, Injectable, NotFoundException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { IsNull, Repository } from 'typeorm';
import { ApiToken } from './api-token.entity.js';
import type { Caller, Scope } from './caller.js';

export interface IssuedToken {
  id: number;
  /** Shown once. Only its hash is stored. */
  token: string;
}

@Injectable()
export class ApiTokensService {
  constructor(@InjectRepository(ApiToken) private readonly tokens: Repository<ApiToken>) {}

  async issue(
    { userId, workspaceId, scopes: held }: Caller,
    name: string,
    scopes: Scope[],
  ): Promise<IssuedToken> {
    const beyond = scopes.filter((scope) => !held.includes(scope));
    if (beyond.length > 0) throw new ForbiddenException(`You cannot grant ${beyond.join(', ')}.`);

    const token = `wfk_${randomBytes(32).toString('base64url')}`;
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

  async callerOf(token: string): Promise<Caller | null> {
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
