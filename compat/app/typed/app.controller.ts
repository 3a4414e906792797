import { Body, Controller, Post, UseGuards } from '@nestjs/common';
import type { Car } from './car.js';
import { LoginGuard } from './login.guard.js';

@Controller('cars')
@UseGuards(LoginGuard)
export class AppController {
  /** Adds a car. */
  @Post()
  async add(@Body() car: Car): Promise<Car> {
    return car;
  }
}
