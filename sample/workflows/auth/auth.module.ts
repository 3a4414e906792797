import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { JwtModule } from '@nestjs/jwt';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SECRET } from '../config.js';
import { ApiToken } from './api-token.entity.js';
import { ApiTokenGuard } from './api-token.guard.js';
import { ApiTokenStrategy } from './api-token.strategy.js';
import { ApiTokensController } from './api-tokens.controller.js';
import { ApiTokensService } from './api-tokens.service.js';

@Module({
  imports: [
    TypeOrmModule.forFeature([ApiToken]),
    // The audience keeps a login cookie, which has the same secret, from passing as a token.
    JwtModule.register({
      secret: SECRET,
      signOptions: { audience: 'api', expiresIn: '1m' },
      verifyOptions: { audience: 'api' },
    }),
  ],
  controllers: [ApiTokensController],
  providers: [ApiTokensService, ApiTokenStrategy, { provide: APP_GUARD, useClass: ApiTokenGuard }],
  exports: [ApiTokensService],
})
export class AuthModule {}
