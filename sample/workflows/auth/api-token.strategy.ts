import { Injectable } from '@nestjs/common';
import { PassportStrategy } from '@nestjs/passport';
import { HeaderAPIKeyStrategy } from 'passport-headerapikey';
import { ApiTokensService } from './api-tokens.service.js';
import type { Caller } from './caller.js';

@Injectable()
export class ApiTokenStrategy extends PassportStrategy(HeaderAPIKeyStrategy, 'api-token') {
  constructor(private readonly tokens: ApiTokensService) {
    super({ header: 'Authorization', prefix: 'Bearer ' }, false);
  }

  validate(token: string): Promise<Caller | null> {
    return this.tokens.callerOf(token);
  }
}
