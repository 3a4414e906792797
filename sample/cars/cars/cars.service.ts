import { Injectable, NotFoundException } from '@nestjs/common';
import { McpCtx, McpPermissions, McpPrompt, McpResource, McpTool, type McpContext } from 'nestjs-mcp-tools';
import { CurrentUser, type User } from '../auth/user.js';
import {
  AddCarDto,
  CarDto,
  CarIdDto,
  ConfirmRemovalDto,
  DiscountCarDto,
  Fuel,
  SearchCarsDto,
} from './cars.dto.js';
import { CARS_TABLE } from './cars.view.js';

@Injectable()
@McpPermissions('car:read')
export class CarsService {
  private cars: CarDto[] = [
    {
      id: 1,
      brand: 'Volvo',
      model: 'XC40',
      year: 2023,
      fuel: Fuel.Electric,
      price: 38900,
      addedBy: 'manager',
    },
    { id: 2, brand: 'Volvo', model: 'V60', year: 2019, fuel: Fuel.Diesel, price: 21500, addedBy: 'manager' },
    {
      id: 3,
      brand: 'Toyota',
      model: 'Yaris',
      year: 2021,
      fuel: Fuel.Hybrid,
      price: 17400,
      addedBy: 'manager',
    },
    { id: 4, brand: 'Fiat', model: '500', year: 2017, fuel: Fuel.Petrol, price: 7900, addedBy: 'manager' },
  ];
  private lastId = this.cars.length;

  @McpTool({
    description: 'Find cars in stock, cheapest first.',
    output: [CarDto],
    view: 'ui://cars/table',
    annotations: { readOnlyHint: true },
  })
  searchCars({ brand, fuel, maxPrice, limit }: SearchCarsDto): CarDto[] {
    return this.cars
      .filter((car) => !brand || car.brand.toLowerCase() === brand.toLowerCase())
      .filter((car) => (!fuel || car.fuel === fuel) && car.price <= (maxPrice ?? Infinity))
      .sort((a, b) => a.price - b.price)
      .slice(0, limit);
  }

  @McpTool({ description: 'Get one car by its id.', output: CarDto, annotations: { readOnlyHint: true } })
  getCar({ id }: CarIdDto): CarDto {
    const car = this.cars.find((candidate) => candidate.id === id);
    if (!car) throw new NotFoundException(`No car has the id ${id}.`);
    return car;
  }

  @McpTool({
    description: 'Add a car to the stock.',
    output: CarDto,
    idempotencyKey: true,
    annotations: { destructiveHint: false },
  })
  @McpPermissions('car:write')
  addCar({ brand, model, year, fuel, price }: AddCarDto, @CurrentUser() user: User): CarDto {
    const car = { id: ++this.lastId, brand, model, year, fuel, price, addedBy: user.id };
    this.cars.push(car);
    return car;
  }

  @McpTool({
    description: 'Lower the price of a car.',
    output: CarDto,
    annotations: { destructiveHint: false },
  })
  @McpPermissions('car:write')
  discountCar({ id, percent }: DiscountCarDto): CarDto {
    const car = this.getCar({ id });
    car.price = Math.round(car.price * (1 - percent / 100));
    return car;
  }

  @McpTool({
    description: 'Remove a car from the stock, once the user confirms.',
    annotations: { destructiveHint: true },
  })
  @McpPermissions('car:write')
  async removeCar(which: CarIdDto, @McpCtx() context: McpContext): Promise<string> {
    const car = this.getCar(which);
    // The method starts over when the answer arrives, so nothing may change before this line.
    const answer = await context.elicit(ConfirmRemovalDto, `Remove the ${title(car)} from the stock?`);
    if (answer.action !== 'accept' || !answer.content.confirmed) return `The ${title(car)} stays in stock.`;

    this.cars = this.cars.filter(({ id }) => id !== car.id);
    return `Removed the ${title(car)}.`;
  }

  @McpResource({ uri: 'cars://stock/{id}', description: 'The data sheet of one car.' })
  dataSheet(which: CarIdDto): CarDto {
    return this.getCar(which);
  }

  @McpResource({
    uri: 'ui://cars/table',
    description: 'A sortable table of cars.',
    ui: { prefersBorder: true },
  })
  carsTable(): string {
    return CARS_TABLE;
  }

  @McpPrompt({ description: 'Write an advertisement for one car.' })
  writeAdvert(which: CarIdDto): string {
    const car = this.getCar(which);
    return `Write a three-sentence advertisement for a ${title(car)} (${car.fuel}) at €${car.price}. Invent no facts.`;
  }
}

function title(car: CarDto): string {
  return `${car.year} ${car.brand} ${car.model}`;
}
