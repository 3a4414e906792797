import { Body, Controller, Inject, Injectable, Post } from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { type } from 'arktype';
import { Type } from 'class-transformer';
import { useContainer, Validate, ValidatorConstraint } from 'class-validator';
import { McpTool } from 'nestjs-mcp-tools';
import { closeApps, startApp } from '../support/app.js';

afterEach(closeApps);

describe('an ArkType schema, which is a function,', () => {
  const input = type({ plate: type('string').pipe((text) => text.toUpperCase()) });

  @Injectable()
  class Service {
    @McpTool({ description: 'Finds.', input })
    find(car: any) {
      return car;
    }
  }

  @Controller()
  class Routes {
    @McpTool({ description: 'Adds.', input })
    @Post('cars')
    add(@Body() car: any) {
      return car;
    }
  }

  test('gives a route what it parsed', async () => {
    const { call } = await startApp({ controllers: [Routes] });
    expect((await call('add', { plate: 'abc' })).data).toEqual({ plate: 'ABC' });
  });

  test("gives a service what it parsed, behind the app's pipe", async () => {
    const pipe = { provide: APP_PIPE, useValue: { transform: (value: unknown) => value } };
    const { call } = await startApp({ providers: [Service, pipe] });
    expect((await call('find', { plate: 'abc' })).data).toEqual({ plate: 'ABC' });
  });
});

test('a constraint comes from the present container, not that of an earlier app in the process', async () => {
  @ValidatorConstraint()
  @Injectable()
  class InStock {
    constructor(@Inject('stock') private readonly stock: string[]) {}

    validate(plate: string) {
      return this.stock.includes(plate);
    }
  }
  class SaleDto {
    @Validate(InStock) plate!: string;
  }
  @Injectable()
  class Sales {
    @McpTool({ description: 'Sells.' })
    sell(_sale: SaleDto) {}
  }
  const sellFrom = async (stock: string[]) => {
    const { call } = await startApp({
      providers: [Sales, InStock, { provide: 'stock', useValue: stock }],
      setup: (app) => useContainer(app, { fallbackOnErrors: true }),
    });
    return (await call('sell', { plate: 'ABC' })).text;
  };
  expect(await sellFrom(['ABC'])).toBe('OK');
  expect(await sellFrom([])).toMatch(/^INVALID_ARGUMENTS: plate/);
});

test('a field with @Type keeps the toJSON that its value inherits from a literal', async () => {
  class Owner {}
  const record = {
    toJSON(this: any) {
      return { name: this.name };
    },
  };
  class Car {
    @Type(() => Owner) owner = Object.assign(Object.create(record), { name: 'viewer', pin: 1234 });
  }
  @Injectable()
  class Cars {
    @McpTool({ description: 'Finds.' })
    find(): unknown {
      return new Car();
    }
  }
  const { call } = await startApp({ providers: [Cars] });
  expect((await call('find')).data).toEqual({ owner: { name: 'viewer' } });
});
