import { randomBytes } from 'node:crypto';
import { Module, ValidationPipe } from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { McpModule, memoryStore } from 'nestjs-mcp-tools';
import { AuthModule } from './auth/auth.module.js';
import { JwtAuthGuard } from './auth/jwt-auth.guard.js';
import { CarsModule } from './cars/cars.module.js';

@Module({
  imports: [
    AuthModule,
    CarsModule,
    McpModule.forRoot({
      name: 'cars',
      instructions: 'Look up and manage the cars that a dealer has in stock. Prices are in euros.',
      auth: { guards: [JwtAuthGuard] },
      // For the idempotency keys of add_car.
      store: memoryStore(),
      // For the confirmation of remove_car. Replicas would read one shared secret from their configuration.
      secret: randomBytes(32).toString('base64url'),
    }),
  ],
  providers: [{ provide: APP_PIPE, useValue: new ValidationPipe({ transform: true, whitelist: true }) }],
})
export class AppModule {}
