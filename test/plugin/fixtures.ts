export const CARS = {
  'types.ts': `
export enum Role { User = 'user', Admin = 'admin' }
export enum Level { Low = 1, High }
export interface Car {
  /** The maker's name,
   * as on the badge. */
  brand: string;
  price?: number;
  fuel: 'petrol' | 'electric' | null;
}
export interface Page<T> { rows: T[]; total: number }
export type Payment = { kind: 'card'; last4: string } | { kind: 'bank'; iban: string };
export interface Folder { name: string; children: Folder[] }
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
`,
  'dtos.ts': `
import { createZodDto } from 'nestjs-zod';
import { z } from 'zod';
import { Exclude, Expose, Transform } from 'class-transformer';
import { IsArray, IsIn, IsInt, IsObject, IsOptional, IsString, Max } from 'class-validator';

export class TyreDto extends createZodDto(z.object({ width: z.number().max(300) })) {}

export class WheelDto {
  /** The rim's diameter. */
  @IsInt() @Max(24) inches: number;
}

export class OrderDto {
  @IsString()
  /** Who gets the car. */
  buyer: string;
  @IsIn(['red', 'blue', 'green']) colour: 'red' | 'blue';
  @IsOptional() @IsArray() extras: number[];
  @IsOptional() @IsObject() address?: { city: string };
  @IsOptional() @IsString({ each: true }) notes?: string | string[];
  @IsOptional() @Transform(({ value }) => value.toLowerCase()) @IsString() size?: 's' | 'm';
}

export class Owner {
  /** Shown to buyers. */
  @Expose() name: string;
  @Exclude() hash: string;
}

export class Search {
  text: string;
  limit = 20;
  since?: Date;
  get isWide() { return this.limit > 10; }
}
`,
  'only-types.ts': `
import { IsInt, Min } from 'class-validator';
export class BidDto { @IsInt() @Min(100) amount: number; }
`,
  'app.ts': `
import { Body, Controller, Get, Injectable, Param, ParseIntPipe, Post, Query } from '@nestjs/common';
import { ApiOperation, ApiQuery } from '@nestjs/swagger';
import { McpArg, McpPrompt, McpResource, McpTool, McpTools } from 'nestjs-mcp-tools';
import { OrderDto, Owner, Search, type TyreDto, WheelDto } from './dtos';
import type { BidDto } from './only-types';
import { type Car, type Folder, type Json, Level, type Page, type Payment, Role } from './types';

export const received: unknown[][] = [];
const got = (...values: unknown[]) => (received.push(values), 'done');

@Injectable()
export class Cars {
  /** Adds a car to the stock. */
  @McpTool() add(car: Car) { return got(car); }

  /**
   * Gives a user a role.
   * @param role - What they may do.
   * @param ids The users.
   */
  @McpTool() grant(
    @McpArg('role') role: Role,
    @McpArg('ids') ids: number[],
    @McpArg('level') level?: Level,
    @McpArg('limit') limit = 20,
  ) { return got(role, ids, level, limit); }

  /** Ignored. */
  @McpTool({ description: 'Told in the option.', input: { type: 'object', properties: { n: { type: 'integer' } } } })
  explicit(input: Car) { return got(input); }

  /** Pays. */
  @McpTool() pay(payment: Payment) { return got(payment); }

  /** Files. */
  @McpTool() file(folder: Folder) { return got(folder); }

  /** Books. */
  @McpTool() book(input: {
    at: Date;
    serial?: bigint;
    until?: Date | 'never';
    count?: bigint | number;
    place?: [lat: number, lng: number, label?: string];
    stock?: Record<string, number>;
    byYear?: Record<number, boolean>;
    patch?: Partial<Pick<Car, 'brand'>>;
    code?: \`car_\${number}\`;
    id?: string & { __brand: 'id' };
    extra?: Json;
    wheels?: WheelDto[];
    tyre?: TyreDto;
  }) { return got(input); }

  /** Orders. */
  @McpTool() order(order: OrderDto) { return got(order); }

  /** Bids. */
  @McpTool() bid(bid: BidDto) { return got(bid); }

  /** Searches. */
  @McpTool() search(search: Search) { return got(search, search.isWide); }

  /** Lists. */
  @McpTool() async list(): Promise<Page<Car>> { return { rows: [{ brand: 'Volvo', fuel: null }], total: 1 }; }

  /** Owners. */
  @McpTool() async owners(): Promise<Owner[]> { return [{ name: 'Ann', hash: 'x1' }]; }

  /** One car. */
  @McpResource({ uri: 'cars://{id}/{level}' }) car(params: { id: number; level: Level }) { return params; }

  /** Drafts an advert. */
  @McpPrompt() advert(input: { /** How it sounds. */ tone: 'plain' | 'keen'; words?: number }) {
    return JSON.stringify(input);
  }
}

abstract class Crud<T, Create> {
  /** Creates one. */
  @Post() async create(@Body() body: Create): Promise<T> { return got(body) && (body as never); }
}

@McpTools({ prefix: 'wheels_' })
@Controller('wheels')
export class Wheels extends Crud<WheelDto, WheelDto> {}

@McpTools({ prefix: 'cars_' })
@Controller('cars')
export class Routes extends Crud<Car, Omit<Car, 'fuel'>> {
  /** Finds cars. */
  @Get() find(@Query() filter: { role?: Role; max?: number; used?: boolean; tags?: string[] }) { return got({ ...filter }); }

  /**
   * Not this.
   * @param id The car's number.
   */
  @ApiOperation({ summary: 'From Swagger.' })
  @ApiQuery({ name: 'view', required: false })
  @Get(':id')
  one(
    @Param('id', ParseIntPipe) id: number,
    @Query('level') level: Level,
    @Query('view') view: 'short' | 'full',
    @Query('tags') tags?: string[],
  ) { return got(id, level, view, tags); }

  /** Removes cars. */
  @Post('remove') remove(@Body() ids: number[]) { return got(ids); }

  /** Searches. */
  @Post('search') search(@Body() search: Search) { return got(search); }
}
`,
};
