import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  Get,
  Injectable,
  Patch,
  Query,
  SerializeOptions,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { ApiOkResponse, PartialType } from '@nestjs/swagger';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { McpTool } from 'nestjs-mcp-tools';
import * as orm from 'typeorm';
import { z } from 'zod';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

abstract class Stored {
  @orm.PrimaryGeneratedColumn() id: number;
  @orm.CreateDateColumn() createdAt: Date;
  @orm.DeleteDateColumn() deletedAt: Date | null;
}
class Address {
  @orm.Column({ type: 'text', nullable: true }) city: string | null;
}
@orm.Entity()
class Dealer extends Stored {
  @Expose({ name: 'dealer_name' }) @orm.Column() name: string;
  @Exclude() @orm.Column() pin: string;
  @orm.Column() apiKey: string;
  @orm.Column(() => Address) address: Address;
  @orm.OneToMany('Car', 'dealer') cars: orm.Relation<Car>[];
}
@orm.Entity()
class Car extends Stored {
  @orm.Column() brand: string;
  @orm.Column({ nullable: true }) note: string;
  @orm.Column('decimal') price: number;
  @orm.Column({ type: 'date', nullable: true }) registered: Date | null;
  @orm.Column({ default: false }) sold: boolean;
  @orm.Column('simple-array') tags: string[];
  @orm.Column({ type: 'simple-json', nullable: true }) extras: object | null;
  @orm.ManyToOne(() => Dealer, (dealer) => dealer.cars) dealer: Dealer;
}
const database = new orm.DataSource({ type: 'sqljs', entities: [Dealer, Car], synchronize: true });

class Owner {
  @v.IsInt() id: number;
}
class Search {
  @v.IsOptional() @v.IsInt() @v.Min(1) limit: number = 20;
  @v.IsOptional() @v.IsString() zip?: string;
  @v.IsOptional() @v.IsIn(['open', 'closed']) status?: string;
  @v.IsOptional() @v.IsBoolean() sold?: boolean;
  @v.IsOptional() @Transform(({ value }) => value === 'true') @v.IsBoolean() flag?: boolean;
  @v.IsOptional() @Transform(({ value }) => value.split(',')) @v.IsString({ each: true }) tags?: string[];
  @v.IsOptional() @Type(() => Date) @v.IsDate() since?: Date;
}
class Transfer {
  @v.IsString() note: string;
  @v.ValidateNested() @Type(() => Owner) owner: Owner;
}
class UpdateTransfer extends PartialType(Transfer) {}

const OwnerOne = { canActivate: (context: any) => context.switchToHttp().getRequest().body.owner?.id !== 2 };
const described = { description: 'A tool.' };

@Injectable()
class CarsService {
  @McpTool({ ...described, annotations: { readOnlyHint: true } }) searchService(search: Search) {
    return search;
  }
  @McpTool(described) @UseGuards(OwnerOne) transfer(transfer: Transfer) {
    return transfer;
  }
  @McpTool({ ...described, input: z.object({ at: z.date() }), output: z.object({ year: z.int() }) }) year({
    at,
  }: any) {
    return { year: at.getUTCFullYear(), extra: 1 };
  }
  @McpTool({ ...described, output: [Car] }) cars() {
    return database.manager.find(Car, { relations: { dealer: { cars: true } }, order: { id: 'ASC' } });
  }
  @McpTool({ ...described, output: [Car] }) brands() {
    return database.manager.find(Car, { select: { brand: true } });
  }
  @McpTool({ ...described, output: Car }) missing() {
    return database.manager.findOneBy(Car, { id: 99 });
  }
}

@Controller()
class CarsController {
  @McpTool(described) @Get('search') searchRoute(@Query() search: Search) {
    return search;
  }
  @McpTool(described) @Patch() update(@Body() update: UpdateTransfer) {
    return update;
  }
  @McpTool(described) @Get('dealer') @ApiOkResponse({ type: Dealer }) documented() {
    return database.manager.findOneBy(Dealer, { id: 1 });
  }
  @McpTool(described) @Get('none') @ApiOkResponse({ type: Dealer }) documentedNull() {
    return null;
  }
  @McpTool(described)
  @Get('dealers')
  @UseInterceptors(ClassSerializerInterceptor)
  @SerializeOptions({ type: Dealer })
  serialized() {
    return database.manager.find(Dealer);
  }
}

beforeAll(async () => {
  const { manager } = await database.initialize();
  const dealer = await manager.save(Dealer, {
    name: 'North',
    pin: '1234',
    apiKey: 'k',
    address: { city: null },
  });
  await manager.save(Car, {
    brand: 'Volvo',
    price: 9.5,
    tags: ['a'],
    registered: new Date(2020, 0, 2),
    extras: [1],
    dealer,
  });
  await manager.save(Car, { brand: 'Saab', price: 1, tags: [] });
});
afterAll(() => database.destroy());

const implicit = { transform: true, whitelist: true, transformOptions: { enableImplicitConversion: true } };

describe.each(
  CLIENTS.flatMap(([year, connect], index) => [
    [year, PLATFORMS[index], undefined, connect] as const,
    [year, PLATFORMS[1 - index], implicit, connect] as const,
  ]),
)('the %s client on %s, with the pipe %j', (_, platform, pipe, connect) => {
  let app: TestApp;
  let client: any;
  const call = (name: string, args = {}) => client.callTool({ name, arguments: args });
  const data = async (name: string, args = {}) => {
    const result = await call(name, args);
    return result.structuredContent ?? result.content[0].text;
  };

  beforeAll(async () => {
    const setup = (nest: any) => pipe && nest.useGlobalPipes(new ValidationPipe(pipe));
    app = await startApp({
      platform,
      mcp: { auth: false },
      providers: [CarsService],
      controllers: [CarsController],
      setup,
    });
    client = await connect(app.url);
    // A client checks results against the schemas that it has listed.
    await client.listTools();
  });
  afterAll(async () => {
    await client.close();
    await closeApps();
  });

  describe.each(['search_service', 'search_route'])('%s', (tool) => {
    it('reads what has one meaning', async () => {
      const sent = {
        limit: '5',
        zip: '01234',
        status: 'Open',
        sold: 'False',
        flag: true,
        tags: '["a","b"]',
        since: '2026-03-04T10:00:00Z',
      };
      expect(await data(tool, sent)).toEqual({
        ...sent,
        limit: 5,
        status: 'open',
        sold: false,
        tags: ['a', 'b'],
        since: '2026-03-04T10:00:00.000Z',
      });
      expect(await data(tool, { limit: null, flag: false, tags: ['a'] })).toEqual({
        limit: 20,
        flag: false,
        tags: ['a'],
      });
    });

    it('refuses the rest, all in one answer', async () => {
      const text = await data(tool, { limit: 0, stauts: 'draft', status: 'opened', since: '2027-02-30' });
      expect(text).toMatch(/^INVALID_ARGUMENTS: /);
      for (const part of [
        'limit must not be less than 1',
        'did you mean status?',
        'open, closed',
        'ISO 8601',
      ])
        expect(text).toContain(part);
    });
  });

  it('keeps null only where it clears a field', async () => {
    expect(await data('search_route', { zip: null })).toEqual({ limit: 20 });
    expect(await data('update', { note: null })).toEqual({ note: null });
  });

  it('shows a guard the object that came as a string', async () => {
    expect(await data('transfer', { note: 'a', owner: '{"id":"1"}' })).toEqual({
      note: 'a',
      owner: { id: 1 },
    });
    expect(await data('transfer', { note: 'a', owner: '{"id":"2"}' })).toMatch(/^PERMISSION_DENIED/);
    expect(await data('transfer', { note: 'a' })).toMatch(/^INVALID_ARGUMENTS: owner is required/);
  });

  it('takes and gives Standard Schemas', async () => {
    expect(await data('year', { at: '2026-03-04' })).toEqual({ year: 2026 });
  });

  it('accepts TypeORM entities with nulls, dates and relations, loaded or not', async () => {
    const { items } = await data('cars');
    expect(items).toMatchObject([
      {
        brand: 'Volvo',
        note: null,
        price: 9.5,
        registered: '2020-01-02',
        sold: false,
        tags: ['a'],
        extras: [1],
        deletedAt: null,
        createdAt: expect.stringMatching(/Z$/),
      },
      { brand: 'Saab', dealer: null },
    ]);
    expect(items[0].dealer).toMatchObject({
      dealer_name: 'North',
      apiKey: '[redacted]',
      address: { city: null },
      cars: [{ brand: 'Volvo' }],
    });
    expect(items[0].dealer).not.toHaveProperty('pin');
    expect((await data('brands')).items).toContainEqual({ brand: 'Volvo' });
    expect(await data('missing')).toMatch(/^INVALID_OUTPUT/);
  });

  it("shows an entity's relations, but not the whole database behind them", async () => {
    const { outputSchema } = (await app.tools()).find(({ name }) => name === 'missing');
    expect(outputSchema.properties.dealer.properties).toMatchObject({ dealer_name: { type: 'string' } });
    expect(outputSchema.properties.dealer.properties.cars).toEqual({});
    expect(outputSchema.$defs).toBeUndefined();
  });

  it('advertises the types that a route documents, and sends a null under _result', async () => {
    const documented = (await app.tools()).find(({ name }) => name === 'documented');
    expect(Object.keys(documented.outputSchema.properties)).toContain('dealer_name');
    expect(await data('documented')).toMatchObject({ name: 'North' });
    expect(await data('documented_null')).toEqual({ _result: null });
    expect(await data('serialized')).toMatchObject({ items: [{ dealer_name: 'North' }] });
    expect(JSON.stringify([await call('documented'), await call('serialized')])).not.toContain('1234');
  });
});
