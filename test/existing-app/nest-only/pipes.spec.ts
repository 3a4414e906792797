import {
  BadRequestException,
  Body,
  Controller,
  createParamDecorator,
  DefaultValuePipe,
  Get,
  Inject,
  Injectable,
  NotFoundException,
  Param,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseDatePipe,
  ParseEnumPipe,
  ParseFloatPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  Post,
  Put,
  Query,
  Req,
  Scope,
  ValidationPipe,
} from '@nestjs/common';
import { APP_PIPE, REQUEST } from '@nestjs/core';
import { Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString, Max, Min, ValidateBy } from 'class-validator';
import { McpArg } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../../support/app.js';
import { json, Tool, toolNamed } from '../support.js';

afterAll(closeApps);

let judged = 0;
const Counted = () => ValidateBy({ name: 'counted', validator: { validate: () => ++judged > 0 } });
beforeEach(() => void (judged = 0));

class LineDto {
  @Counted() @IsString() sku!: string;
  @IsInt() @Min(1) @Max(100) quantity: number = 1;
}

enum Fuel {
  Petrol = 'petrol',
  Electric = 'electric',
}

const UUID = '9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d';

describe.each(PLATFORMS)("Nest's own pipes on %s", (platform) => {
  @Controller()
  class Parsed {
    @Tool(Get('parsed/:id'))
    parsed(
      @Param('id', ParseUUIDPipe) id: string,
      @Query('int', ParseIntPipe) int: number,
      @Query('float', ParseFloatPipe) float: number,
      @Query('flag', ParseBoolPipe) flag: boolean,
      @Query('fuel', new ParseEnumPipe(Fuel)) fuel: Fuel,
      @Query('since', new ParseDatePipe()) since: Date,
      @Query('ids', new ParseArrayPipe({ items: Number })) ids: number[],
      @Query('page', new DefaultValuePipe(1), ParseIntPipe) page: number,
      @Query('max', new ParseIntPipe({ optional: true })) max?: number,
    ) {
      return { id, int, float, flag, fuel, since: since.getTime(), ids, page, max };
    }

    @Tool(Put('lines'))
    setLines(@Body(new ParseArrayPipe({ items: LineDto })) lines: LineDto[]) {
      return lines.map((line) => line instanceof LineDto && line);
    }

    @Tool(Put('tags'))
    setTags(@Body() tags: string[]) {
      return tags;
    }
  }

  let app: TestApp;
  const args = {
    id: UUID,
    int: 3,
    float: 1.5,
    flag: false,
    fuel: 'petrol',
    since: '2026-03-04T10:00:00Z',
    ids: [4],
  };
  beforeAll(async () => void (app = await startApp({ platform, controllers: [Parsed] })));

  test('describe their arguments', async () => {
    const { inputSchema } = await toolNamed(app, 'parsed');
    expect(inputSchema.required.sort()).toEqual(Object.keys(args).sort());
    expect(inputSchema.properties).toMatchObject({
      id: { type: 'string', format: 'uuid' },
      int: { type: 'integer' },
      float: { type: 'number' },
      flag: { type: 'boolean' },
      fuel: { enum: ['petrol', 'electric'] },
      since: { type: 'string' },
      ids: { type: 'array', items: { type: 'number' } },
      page: { type: 'integer', default: 1 },
      max: { type: 'integer' },
    });
  });

  test('give the method what they give it over HTTP', async () => {
    const { body } = await app.http(
      `/parsed/${UUID}?int=3&float=1.5&flag=false&fuel=petrol&since=${args.since}&ids=4`,
    );
    expect(body).toMatchObject({ int: 3, flag: false, ids: [4], page: 1 });
    expect((await app.call('parsed', args)).data).toEqual(body);
    const sloppy = { ...args, int: '3', flag: 'False', fuel: 'Petrol', ids: '[4]', page: null, max: null };
    expect((await app.call('parsed', sloppy)).data).toEqual(body);
  });

  test.each([
    ['id', 'not-a-uuid'],
    ['int', 1.5],
    ['int', undefined],
    ['float', '1,5'],
    ['flag', 'maybe'],
    ['fuel', 'diesel'],
    ['since', '03/04/2026'],
    ['ids', ['x']],
  ])('refuse %s: %j by name', async (name, value) => {
    expect((await app.call('parsed', { ...args, [name]: value })).text).toMatch(
      new RegExp(`^INVALID_ARGUMENTS: ${name}`),
    );
  });

  test('a list body is the argument `items`, and each item is validated once', async () => {
    expect((await app.call('set_lines', { items: [{ sku: 'a' }] })).data).toEqual({
      items: [{ sku: 'a', quantity: 1 }],
    });
    expect(judged).toBe(1);
    const { text } = await app.call('set_lines', { items: [{ sku: 'a' }, { sku: 'b', quantity: 0 }] });
    expect(text).toMatch(/^INVALID_ARGUMENTS: items\[1\]\.quantity/);
  });

  test.each([{}, { items: null }, { items: 'a' }])(
    'the list body %j is refused, never taken as empty',
    async (sent) => {
      expect((await app.call('set_tags', sent)).text).toMatch(/^INVALID_ARGUMENTS: items/);
      expect((await app.call('set_lines', sent)).text).toMatch(/^INVALID_ARGUMENTS: items/);
    },
  );
});

class WithOptions extends ValidationPipe {
  constructor() {
    super({ transform: true, whitelist: true });
  }
}

class Stricter extends WithOptions {
  override async transform(value: any, metadata: any) {
    if (value?.sku === 'banned') throw new BadRequestException('sku is banned');
    return super.transform(value, metadata);
  }
}

class PassesOn extends ValidationPipe {
  override transform(value: any, metadata: any) {
    return super.transform(value, metadata);
  }
}

const global = (pipe: () => object) => ({ setup: (app: any) => app.useGlobalPipes(pipe()) });
const SETUPS: Record<string, object> = {
  'default options': global(() => new ValidationPipe()),
  transform: global(() => new ValidationPipe({ transform: true })),
  whitelist: global(() => new ValidationPipe({ whitelist: true, forbidNonWhitelisted: true })),
  'implicit conversion': global(
    () => new ValidationPipe({ transform: true, transformOptions: { enableImplicitConversion: true } }),
  ),
  'a 422 without messages': global(
    () => new ValidationPipe({ errorHttpStatusCode: 422, disableErrorMessages: true }),
  ),
  APP_PIPE: { providers: [{ provide: APP_PIPE, useClass: ValidationPipe }] },
  'a subclass that sets options': global(() => new WithOptions()),
  'a subclass with a rule of its own': global(() => new Stricter()),
};

@Controller()
class Lines {
  @Tool(Post('orders/:id'))
  add(@Param('id') id: number, @Query('rush') rush: boolean, @Body() line: LineDto) {
    return { id, rush, line, isInstance: line instanceof LineDto };
  }

  @Tool()
  quote(line: LineDto) {
    return { line, isInstance: line instanceof LineDto };
  }
}

describe.each(PLATFORMS)('validation on %s', (platform) => {
  test.each(Object.keys(SETUPS))(
    'with %s, runs once and gives what HTTP gives, but for a flag as text',
    async (name) => {
      const { call, http } = await startApp({ platform, controllers: [Lines], ...SETUPS[name] });
      const { body } = await http('/orders/5?rush=false', json('POST', { sku: 'a' }));
      judged = 0;
      expect((await call('add', { id: 5, rush: false, sku: 'a' })).data).toEqual({ ...body, rush: false });
      expect((await call('quote', { sku: 'a' })).data).toEqual({
        line: body.line,
        isInstance: body.isInstance,
      });
      expect(judged).toBe(2);
      expect((await call('add', { id: 5, sku: 'a', quantity: 0 })).text).toMatch(
        /^INVALID_ARGUMENTS: quantity/,
      );
      expect(judged).toBe(3);
    },
  );

  test('with no pipe, runs once and gives the instance', async () => {
    const { call } = await startApp({ platform, controllers: [Lines] });
    expect((await call('add', { id: 5, sku: 'a' })).data).toMatchObject({
      line: { quantity: 1 },
      isInstance: true,
    });
    expect(judged).toBe(1);
    expect((await call('add', { id: 5, sku: 'a', quantity: -1 })).text).toMatch(
      /^INVALID_ARGUMENTS: quantity/,
    );
  });

  test("keeps a subclass's own rule", async () => {
    const { call } = await startApp({ platform, controllers: [Lines], ...global(() => new Stricter()) });
    expect((await call('add', { id: 5, sku: 'banned' })).text).toBe('INVALID_ARGUMENTS: sku is banned');
    expect((await call('quote', { sku: 'banned' })).text).toBe('INVALID_ARGUMENTS: sku is banned');
  });

  test("keeps to a parameter's groups and expected type", async () => {
    class NoteDto {
      @IsString({ groups: ['create'] }) title!: string;
    }
    @Controller()
    class Notes {
      @Tool(Post('a')) create(@Body(new ValidationPipe({ groups: ['create'] })) _note: NoteDto) {}
      @Tool(Post('b')) update(@Body(new ValidationPipe({ groups: ['update'] })) _note: NoteDto) {}
      @Tool(Post('c')) wrapped(@Body('line', new ValidationPipe({ expectedType: LineDto })) _line: any) {}
    }
    const { call } = await startApp({ platform, controllers: [Notes] });
    expect((await call('create', {})).text).toMatch(/^INVALID_ARGUMENTS: title/);
    expect((await call('update', {})).text).toBe('OK');
    expect((await call('wrapped', { line: { sku: 'a', quantity: 0 } })).text).toMatch(
      /^INVALID_ARGUMENTS: line\.quantity/,
    );
  });

  test("a route's `input` narrows its DTO and never lifts a rule of it", async () => {
    const input = {
      type: 'object',
      properties: { sku: { type: 'string', maxLength: 3 }, quantity: { type: 'integer' } },
    };
    class LooseDto {
      @IsString() sku!: string;
      @IsInt() quantity: number = 7;
    }
    @Controller()
    class Narrowed {
      @Tool(Post('a'), { input }) bySchema(@Body() line: LineDto) {
        return line instanceof LineDto;
      }
      @Tool(Post('b'), { input: LooseDto }) byClass(@Body() line: LineDto) {
        return line instanceof LineDto && line;
      }
      @Tool(Get('c'), { input }) byRequest(@Req() request: any) {
        return request.query;
      }
    }
    const { call } = await startApp({ platform, controllers: [Narrowed], ...SETUPS.transform });
    expect((await call('by_schema', { sku: 'abc' })).text).toBe('true');
    expect((await call('by_schema', { sku: 'abcd' })).text).toMatch(/^INVALID_ARGUMENTS: sku/);
    expect((await call('by_schema', { sku: 'abc', quantity: 101 })).text).toMatch(
      /^INVALID_ARGUMENTS: quantity/,
    );
    expect((await call('by_class', { sku: 'abc' })).data).toEqual({ sku: 'abc', quantity: 7 });
    expect((await call('by_class', { sku: 'abc', quantity: 101 })).text).toMatch(
      /^INVALID_ARGUMENTS: quantity/,
    );
    expect((await call('by_request', { sku: 'abc' })).data).toEqual({ sku: 'abc' });
    expect((await call('by_request', { sku: 'abcd' })).text).toMatch(/^INVALID_ARGUMENTS: sku/);
  });

  test('a @Param() DTO asks for just the names that its path has', async () => {
    class PathDto {
      @Type(() => Number) @IsInt() @Min(1) orderId!: number;
      @IsOptional() @IsString() sku?: string;
    }
    @Controller('orders/:orderId')
    class Orders {
      @Tool(Get()) order(@Param() path: PathDto) {
        return path;
      }
      @Tool(Get(':sku')) line(@Param() path: PathDto) {
        return path;
      }
      @Tool(Put(':sku')) untyped(@Param() path: any) {
        return path;
      }
    }
    const app = await startApp({ platform, controllers: [Orders], ...SETUPS.transform });
    expect(Object.keys((await toolNamed(app, 'order')).inputSchema.properties)).toEqual(['orderId']);
    expect((await toolNamed(app, 'line')).inputSchema.required).toEqual(['orderId', 'sku']);
    expect((await app.call('line', { orderId: 2, sku: 'a' })).data).toEqual({ orderId: 2, sku: 'a' });
    expect((await app.call('untyped', { orderId: 2, sku: 'a' })).data).toEqual({ orderId: '2', sku: 'a' });
    expect((await app.call('order', { orderId: 0 })).text).toMatch(/^INVALID_ARGUMENTS: orderId/);
    expect((await app.call('order', { orderId: 2, sku: 'a' })).text).toMatch(/^INVALID_ARGUMENTS: sku/);
  });

  test.each([
    ['the stock pipe', ValidationPipe, false],
    ['the stock pipe and implicit conversion', ValidationPipe, true],
    ['a subclass', PassesOn, false],
    ['a subclass and implicit conversion', PassesOn, true],
  ])('with %s, lists and booleans keep their meaning', async (_name, Pipe, enableImplicitConversion) => {
    class FilterDto {
      @IsOptional() @Transform(({ value }) => value.split(',')) @IsString({ each: true }) tags?: string[];
      @IsOptional() @Transform(({ value }) => value === 'true') @IsBoolean() sold?: boolean;
      @IsOptional() @Type(() => Boolean) @IsBoolean() used?: boolean;
      @IsOptional() @IsString() text?: string;
    }
    @Controller()
    class Filtered {
      @Tool(Get('cars')) route(@Query() filter: FilterDto) {
        return filter;
      }
      @Tool() service(filter: FilterDto) {
        return filter;
      }
    }
    const pipe = new Pipe({ transform: true, transformOptions: { enableImplicitConversion } });
    const { call } = await startApp({ platform, controllers: [Filtered], ...global(() => pipe) });
    // Under implicit conversion the DTO's own `=== 'true'` is never true, over HTTP either.
    const sold = !enableImplicitConversion;
    for (const name of ['route', 'service']) {
      for (const args of [
        { tags: ['a', 'b'], sold, used: false },
        { sold: false, used: true, text: 'true' },
      ])
        expect((await call(name, args)).data).toEqual(args);
      expect((await call(name, { tags: ['a,b'] })).text).toMatch(/^INVALID_ARGUMENTS: tags/);
    }
  });
});

describe.each(PLATFORMS)("the app's own pipes on %s", (platform) => {
  class Car {
    constructor(readonly plate: string) {}
  }
  @Injectable({ scope: Scope.REQUEST })
  class CarByPlate {
    constructor(@Inject(REQUEST) private readonly request: any) {}
    async transform(plate: string) {
      if (plate === 'none') throw new NotFoundException('No such car.');
      if (plate === 'bad') throw new BadRequestException('is no plate');
      return new Car(`${this.request.headers['x-country']}-${plate}`);
    }
  }
  const seen: string[] = [];
  const trim = {
    transform(value: any, { type, data, metatype }: any) {
      seen.push(`${type} ${data} ${metatype.name}`);
      return type === 'body' && value?.sku ? { ...value, sku: value.sku.trim() } : value;
    },
  };
  const Country = createParamDecorator(
    async (_data, context) => context.switchToHttp().getRequest().headers['x-country'],
  );

  @Controller()
  class Cars {
    @Tool(Post('cars/:plate'))
    fit(
      @Param('plate', CarByPlate) car: Car,
      @Body() line: LineDto,
      @Country({ transform: (code: string) => code.toUpperCase() }) country: string,
    ) {
      return { car, sku: line.sku, country };
    }

    @Tool()
    page(@McpArg('page', new DefaultValuePipe(1), ParseIntPipe) page: number) {
      return page;
    }
  }

  @Injectable()
  class Garage {
    @Tool() park(@McpArg('plate', CarByPlate) car: Car) {
      return car;
    }
  }

  let app: TestApp;
  const sending = { headers: { 'x-country': 'se' } };
  beforeAll(
    async () =>
      void (app = await startApp({
        platform,
        controllers: [Cars],
        providers: [Garage],
        ...global(() => trim),
      })),
  );

  test('run once, with the metadata that Nest gives them', async () => {
    const { body } = await app.http('/cars/abc', json('POST', { sku: ' a ' }, sending.headers));
    const overHttp = seen.splice(0).sort();
    expect(body).toEqual({ car: { plate: 'se-abc' }, sku: 'a', country: 'SE' });
    expect((await app.call('fit', { plate: 'abc', sku: ' a ' }, sending)).data).toEqual(body);
    expect(seen.sort()).toEqual(overHttp);
    expect((await app.call('page', {})).text).toBe('1');
  });

  test("take an entity's key, not the entity", async () => {
    expect((await app.call('park', { plate: 'abc' }, sending)).data).toEqual({ plate: 'se-abc' });
  });

  test('do not switch the DTO off', async () => {
    expect((await app.call('fit', { plate: 'abc', sku: 'a', quantity: 0 }, sending)).text).toMatch(
      /^INVALID_ARGUMENTS: quantity/,
    );
  });

  test('keep the meaning of what they throw', async () => {
    expect((await app.call('fit', { plate: 'none', sku: 'a' }, sending)).text).toBe(
      'NOT_FOUND: No such car.',
    );
    expect((await app.call('fit', { plate: 'bad', sku: 'a' }, sending)).text).toBe(
      'INVALID_ARGUMENTS: plate is no plate',
    );
  });
});

test.each([
  ['no pipe', []],
  ['a ValidationPipe that does not transform', [new ValidationPipe()]],
])('a boolean in the query is not the text "false" under %s', async (_name, pipes) => {
  @Controller()
  class Cars {
    @Tool(Get('scrap'))
    scrap(@Query('force') force?: boolean) {
      return { force };
    }
  }
  const { call } = await startApp({ controllers: [Cars], setup: (app) => app.useGlobalPipes(...pipes) });
  for (const args of [{ force: false }, { force: true }, {}])
    expect((await call('scrap', args)).data).toEqual(args);
});

test('a list body whose items nothing describes is named at boot', async () => {
  @Controller()
  class Orders {
    @Tool(Put('loose')) loose(@Body() _lines: LineDto[]) {}
    @Tool(Put('typed')) typed(@Body(new ParseArrayPipe({ items: LineDto })) _lines: LineDto[]) {}
  }
  const { logs } = await startApp({ controllers: [Orders], mcp: { auth: false } });
  expect(logs.warn).toEqual([
    expect.stringMatching(/^Orders\.loose: @Body\(\) takes a list.*ParseArrayPipe/),
  ]);
});
