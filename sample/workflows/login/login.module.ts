import { Module, type MiddlewareConsumer, type NestModule } from '@nestjs/common';
import { JwtModule } from '@nestjs/jwt';
import { minutes, ThrottlerModule } from '@nestjs/throttler';
import { TypeOrmModule } from '@nestjs/typeorm';
import cookieParser from 'cookie-parser';
import { User } from '../accounts/accounts.entities.js';
import { SECRET } from '../config.js';
import { LoginController } from './login.controller.js';
import { LoginService } from './login.service.js';

@Module({
  imports: [
    TypeOrmModule.forFeature([User]),
    JwtModule.register({ secret: SECRET, signOptions: { expiresIn: '8h' } }),
    ThrottlerModule.forRoot({
      errorMessage: 'Too many sign-in attempts. Try again in 15 minutes.',
      throttlers: [
        { name: 'address', limit: 30, ttl: minutes(15) },
        {
          name: 'account',
          limit: 10,
          ttl: minutes(15),
          getTracker: ({ body }) => String(body?.email).toLowerCase(),
        },
      ],
    }),
  ],
  controllers: [LoginController],
  providers: [LoginService],
  exports: [LoginService],
})
export class LoginModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer.apply(cookieParser()).forRoutes('login', 'oauth/{*path}');
  }
}
