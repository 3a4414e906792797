// The same guards without the library, which shows that a patched Nest still works by itself.
import { Controller, Get, Module, UseGuards } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { LoginGuard, ManagerGuard, Roles } from './guards.js';

@Controller('takings')
class TakingsController {
  @UseGuards(ManagerGuard)
  @Get()
  count() {
    return { takings: 100 };
  }
}

@Module({
  controllers: [TakingsController],
  providers: [Roles, { provide: APP_GUARD, useClass: LoginGuard }],
})
class AppModule {}

void NestFactory.create(AppModule).then((app) => app.listen(process.env.PORT!, '127.0.0.1'));
