import { randomBytes } from 'node:crypto';
import { Module, ValidationPipe } from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { McpModule, memoryStore } from 'nestjs-mcp-tools';
import { builtInIssuer } from 'nestjs-mcp-tools/oauth';
import { publicOrigin } from '../address.js';
import { AuthModule } from './auth/auth.module.js';
import { AuthService } from './auth/auth.service.js';
import { JwtAuthGuard } from './auth/jwt-auth.guard.js';
import { USERS, type User } from './auth/user.js';
import { CarsModule } from './cars/cars.module.js';

@Module({
  imports: [
    AuthModule,
    CarsModule,
    McpModule.forRootAsync({
      imports: [AuthModule],
      inject: [AuthService],
      useFactory: (auth: AuthService) => ({
        name: 'cars',
        instructions: 'Look up and manage the cars that a dealer has in stock. Prices are in euros.',
        explorer: true,
        auth: {
          guards: [JwtAuthGuard],
          // For clients that cannot be given a token: the person signs in on a form, and consents.
          oauth: builtInIssuer({
            appName: 'Cars',
            resource: `${publicOrigin()}/mcp`,
            scopes: { 'car:read': 'See the cars in stock', 'car:write': 'Add, discount and remove cars' },
            verifyLogin: ({ username, password }) => auth.verify(username, password),
            userOf: (id) => USERS.find((user) => user.id === id),
          }),
          actAs: (user: User) => ({ authorization: `Bearer ${auth.tokenFor(user.id)}` }),
        },
        // For OAuth, and the idempotency keys of add_car.
        store: memoryStore(),
        // For OAuth, and the confirmation of remove_car. Replicas would read one secret from their configuration.
        secret: randomBytes(32).toString('base64url'),
      }),
    }),
  ],
  providers: [{ provide: APP_PIPE, useValue: new ValidationPipe({ transform: true, whitelist: true }) }],
})
export class AppModule {}
