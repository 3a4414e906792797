import { Controller, Get, Param, Query, UseGuards } from '@nestjs/common';
import { JwtAuthGuard } from '../auth/jwt-auth.guard.js';
import { CarDto, CarIdDto, SearchCarsDto } from './cars.dto.js';
import { CarsService } from './cars.service.js';

@Controller('cars')
@UseGuards(JwtAuthGuard)
export class CarsController {
  constructor(private readonly cars: CarsService) {}

  @Get()
  search(@Query() query: SearchCarsDto): CarDto[] {
    return this.cars.searchCars(query);
  }

  @Get(':id')
  get(@Param() which: CarIdDto): CarDto {
    return this.cars.getCar(which);
  }
}
