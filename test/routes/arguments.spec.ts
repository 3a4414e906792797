import {
  BadRequestException,
  Body,
  Controller,
  createParamDecorator,
  Delete,
  Get,
  Headers,
  Param,
  ParseIntPipe,
  Post,
  Put,
  Query,
  RawBody,
  Req,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { RouteSchema } from '@nestjs/platform-fastify';
import {
  ApiBody,
  ApiConsumes,
  ApiExtraModels,
  ApiHeader,
  ApiProperty,
  ApiQuery,
  getSchemaPath,
  refs,
} from '@nestjs/swagger';
import { IsDefined, IsInt, IsOptional, IsString } from 'class-validator';
import { z } from 'zod3';
import { closeApps, PLATFORMS, type TestApp } from '../support/app.js';
import { argumentsOf, serve, toolsOf } from './support.js';

afterAll(closeApps);

const Paginate = createParamDecorator((_data, context) => ({ ...context.switchToHttp().getRequest().query }));

class ZodPipe {
  constructor(private readonly schema: z.ZodTypeAny) {}
  transform(value: unknown) {
    const parsed = this.schema.safeParse(value);
    if (!parsed.success) throw new BadRequestException('Validation failed');
    return parsed.data;
  }
}

class CarDto {
  @IsInt() id!: number;
  @IsOptional() @IsString() colour?: string;
}
class Card {
  @ApiProperty() number!: string;
}
class Bank {
  @ApiProperty() iban!: string;
}
@ApiExtraModels(Card, Bank)
class OrderDto {
  @ApiProperty({ oneOf: refs(Card, Bank) }) @IsDefined() payment: unknown;
  @ApiProperty({ oneOf: refs('Voucher'), required: false }) @IsOptional() discount: unknown;
}
class Undecorated {}
interface Filter {
  brand: string;
}

const StoredFile = createParamDecorator((_data, context) => context.switchToHttp().getRequest().file);

class LocalGuard {
  canActivate(context: any) {
    return context.switchToHttp().getRequest().body.password === 'right';
  }
}

class TenantGuard {
  canActivate(context: any) {
    return context.switchToHttp().getRequest().headers['x-tenant'] !== 'closed';
  }
}

abstract class CrudController<T> {
  @Post('crud') create(@Body() entity: T) {
    return { entity };
  }
}

@Controller()
class ApiController extends CrudController<CarDto> {
  @Get('paged')
  @ApiQuery({ name: 'page', type: Number, required: false, description: 'From 1.' })
  @ApiQuery({ name: 'filter.brand', type: 'string', isArray: true, required: false })
  paged(@Paginate() query: unknown) {
    return { query };
  }

  @Get('undocumented') undocumented(@Paginate() query: unknown) {
    return { query };
  }

  @Get('styles')
  @ApiQuery({ name: 'ids', type: [String], explode: false })
  @ApiQuery({ name: 'tags', type: [String], style: 'pipeDelimited', required: false })
  @ApiQuery({
    name: 'where',
    required: false,
    content: { 'application/json': { schema: { type: 'object' } } },
  })
  styles(@Query('ids') ids: string, @Req() request: any) {
    return { ids: ids.split(','), query: request.query };
  }

  @Post('documented')
  @ApiBody({
    schema: {
      type: 'object',
      properties: { text: { type: 'string', description: 'The note.' }, pin: { type: 'boolean' } },
      required: ['text'],
    },
  })
  documented(@Req() request: any) {
    return { body: request.body };
  }

  @Get('old') @ApiQuery({ name: 'fields', type: 'array', collectionFormat: 'csv' } as any) old(
    @Paginate() query: unknown,
  ) {
    return { query };
  }
  @Delete('many')
  @ApiBody({ schema: { properties: { ids: { type: 'array', items: { type: 'integer' } } } } })
  many(@Req() request: any) {
    return { body: request.body };
  }
  @Post('named')
  @ApiBody({ schema: { properties: { count: { type: 'integer' } }, required: ['count'] } })
  named(@Body('count') count: any) {
    return { count };
  }
  @Post('session') @UseGuards(LocalGuard) session() {}
  @Post('rename') rename(@StoredFile() _file: unknown, @Body() body: CarDto) {
    return { body };
  }

  @Post('list') @ApiBody({ type: [Card] }) list(@Req() request: any) {
    return { body: request.body };
  }
  @Post('pay') @ApiBody({ schema: { oneOf: refs(Card, Bank) } }) @ApiExtraModels(Card, Bank) pay(
    @Body() body: Card | Bank,
  ) {
    return { body };
  }
  @Post('both')
  @ApiBody({
    schema: { allOf: [{ $ref: getSchemaPath(Card) }, { properties: { cvc: { type: 'string' } } }] },
  })
  both(@Body() body: any) {
    return { body };
  }
  @Post('order') order(@Body() body: OrderDto) {
    return { body };
  }

  @Put('same/:id') same(@Param('id', ParseIntPipe) id: number, @Body() body: CarDto) {
    return { id, body };
  }
  @Put('differ/:id') differ(@Param('id') id: string, @Query('colour') colour: number, @Body() body: CarDto) {
    return { id, colour, body };
  }

  @Post('open') open(
    @Query() filter: Filter,
    @Body({
      transform: (body: any) => {
        if (body.bad) throw new BadRequestException('bad is not allowed');
        return body;
      },
    })
    body: Filter,
  ) {
    return { query: filter, brand: body.brand };
  }
  @Post('plain') plain(@Body() body: Undecorated) {
    return { body };
  }
  @Post('nested') nested(@Body('user') user: Undecorated) {
    return { user };
  }
  @Post('read') read(@Req() request: any) {
    const { title } = request.body;
    return { title };
  }
  @Post('me') me(@Req() request: any) {
    return { user: request.user ?? null };
  }
  @Post('hook') hook(@RawBody() _raw: Buffer) {}
  @Post('csv') @ApiConsumes('text/plain') csv(@Body() text: string) {
    return { text };
  }

  @Post('zod')
  zod(
    @Body(
      new ZodPipe(
        z.object({ name: z.string().min(2), at: z.coerce.date().optional(), count: z.number().default(1) }),
      ),
    )
    body: unknown,
  ) {
    return { body };
  }

  @Post('schema')
  @RouteSchema({ body: { type: 'object', properties: { size: { type: 'integer' } }, required: ['size'] } })
  schema(@Body() body: unknown) {
    return { body };
  }

  @Get('tenant') @ApiHeader({ name: 'X-Tenant', required: true }) tenant(
    @Headers('x-tenant') tenant: string,
  ) {
    return { tenant };
  }
  @Get('guarded') @UseGuards(TenantGuard) guarded() {}
  @Get('role') @ApiHeader({ name: 'X-Role', required: true }) role(@Headers('x-role') role = 'none') {
    return { role };
  }
}

describe.each(PLATFORMS)('arguments of routes on %s', (platform) => {
  let app: TestApp;
  let tools: Record<string, any>;
  const data = async (name: string, args: object, sending?: object) => {
    const { data: result, text } = await app.call(`api_${name}`, args, sending);
    return result ?? text;
  };
  beforeAll(async () => {
    app = await serve({
      platform,
      controllers: [ApiController],
      mcp: { headerArguments: ['X-Tenant'] },
      setup: (nest) => {
        nest.useGlobalPipes(new ValidationPipe());
        if (platform === 'express') nest.useBodyParser('text');
      },
    });
    tools = await toolsOf(app);
  });

  test('page 2 can be reached where only Swagger names the query', async () => {
    expect(tools.api_paged.inputSchema.properties.page).toEqual({ type: 'number', description: 'From 1.' });
    expect(await data('paged', { page: 2, 'filter.brand': ['a', 'b'] })).toEqual({
      query: { page: '2', 'filter.brand': ['a', 'b'] },
    });
    expect(await data('paged', { page: 'two' })).toMatch(/^INVALID_ARGUMENTS: page/);
  });

  test('a query that only a decorator reads is one open object', async () => {
    expect(await data('undocumented', { query: { page: 2 } })).toEqual({ query: { page: '2' } });
  });

  test('values are written as Swagger says', async () => {
    expect(await data('styles', { ids: ['a', 'b'], tags: ['x', 'y'], where: { n: 1 } })).toEqual({
      ids: ['a', 'b'],
      query: { ids: 'a,b', tags: 'x|y', where: '{"n":1}' },
    });
    expect(await data('styles', { ids: ['a,b'] })).toMatch(
      /^INVALID_ARGUMENTS: ids must have no item with ","/,
    );
    expect(await data('old', { fields: ['a', 'b'] })).toEqual({ query: { fields: 'a,b' } });
    expect(await data('styles', {})).toMatch(/^INVALID_ARGUMENTS: ids is required/);
  });

  test('a body that only Swagger describes gives the arguments', async () => {
    expect(tools.api_documented.inputSchema).toMatchObject({
      properties: { text: { type: 'string', description: 'The note.' } },
      required: ['text'],
    });
    expect(await data('documented', { text: 'a', pin: true })).toEqual({ body: { text: 'a', pin: true } });
    expect(await data('documented', { pin: true })).toMatch(/text is required/);
    expect(await data('documented', { text: 'a', pinn: true })).toMatch(/pinn/);
    expect(await data('list', { items: [{ number: '1' }] })).toEqual({ body: [{ number: '1' }] });
    expect(await data('many', { ids: [1] })).toEqual({ body: { ids: [1] } });
    expect(await data('named', { count: '2' })).toEqual({ count: 2 });
    expect(await data('named', {})).toMatch(/count is required/);
    expect(await data('schema', { size: 3 })).toEqual({ body: { size: 3 } });
  });

  test('oneOf, allOf and $ref are followed, and an unknown model is reported', async () => {
    expect(argumentsOf(tools.api_pay)).toEqual(['iban', 'number']);
    expect(await data('pay', { iban: 'DE1' })).toEqual({ body: { iban: 'DE1' } });
    expect(await data('pay', {})).toMatch(/^INVALID_ARGUMENTS/);
    expect(argumentsOf(tools.api_both)).toEqual(['cvc', 'number']);
    expect(tools.api_order.inputSchema.properties.payment.anyOf.map((one: any) => one.required)).toEqual([
      ['number'],
      ['iban'],
    ]);
    expect(await data('order', { payment: { iban: 'DE1' } })).toEqual({ body: { payment: { iban: 'DE1' } } });
    expect(app.logs.warn).toContainEqual(
      expect.stringMatching(/OrderDto\.discount.*Voucher.*@ApiExtraModels/),
    );
  });

  test('one name in two places fills both, or is prefixed where the types differ', async () => {
    expect(argumentsOf(tools.api_same)).toEqual(['colour', 'id']);
    expect(await data('same', { id: 7 })).toEqual({ id: 7, body: { id: 7 } });
    expect(argumentsOf(tools.api_differ)).toEqual(['body_colour', 'body_id', 'colour', 'id']);
    expect(await data('differ', { id: 'a', body_id: 7, colour: 1, body_colour: 'red' })).toEqual({
      id: 'a',
      colour: '1',
      body: { id: 7, colour: 'red' },
    });
    expect(await data('differ', { id: 'a' })).toMatch(/^INVALID_ARGUMENTS: body_id is required/);
  });

  test("what nothing describes is an open object, which the route's own pipes validate", async () => {
    expect(argumentsOf(tools.api_open)).toEqual(['body', 'query']);
    expect(tools.api_open.inputSchema.properties.body).toMatchObject({
      type: 'object',
      description: expect.stringContaining('brand'),
    });
    expect(await data('open', { query: { a: 1 }, body: { brand: 'Saab' } })).toEqual({
      query: { a: '1' },
      brand: 'Saab',
    });
    expect(await data('open', { body: { bad: true } })).toBe('INVALID_ARGUMENTS: bad is not allowed');
    expect(await data('open', { body: 'text' })).toMatch(/^INVALID_ARGUMENTS: body must be an object/);
    expect(await data('create', { body: { id: 1 } })).toEqual({ entity: { id: 1 } });
    expect(await data('plain', { body: { a: 1 } })).toEqual({ body: { a: 1 } });
    expect(await data('nested', { user: { a: 1 } })).toEqual({ user: { a: 1 } });
    expect(await data('csv', { body: 'a,b' })).toEqual({ text: 'a,b' });
    expect(argumentsOf(tools.api_hook)).toEqual(['body']);
  });

  test('@Req() gives an open body only to a method that may read one', async () => {
    expect(await data('read', { body: { title: 'A' } })).toEqual({ title: 'A' });
    expect(tools.api_read.inputSchema.properties.body.description).toContain('title');
    expect(argumentsOf(tools.api_me)).toEqual([]);
  });

  test('a login guard that reads the body gets one', async () => {
    expect(await data('session', { body: { password: 'right' } })).toBe('OK');
    expect(await data('session', { body: { password: 'wrong' } })).toMatch(/^PERMISSION_DENIED/);
  });

  test('a route that only seems to read a file still gets JSON', async () => {
    expect(await data('rename', { id: 7 })).toEqual({ body: { id: 7 } });
  });

  test('a Zod 3 pipe describes and validates', async () => {
    expect(tools.api_zod.inputSchema).toMatchObject({
      properties: { name: { type: 'string', minLength: 2 }, count: { default: 1 } },
      required: ['name'],
    });
    expect(await data('zod', { name: 'ab', at: '2026-01-02T00:00:00Z' })).toEqual({
      body: { name: 'ab', at: '2026-01-02T00:00:00.000Z', count: 1 },
    });
    expect(await data('zod', { name: 'a' })).toMatch(/^INVALID_ARGUMENTS: name/);
  });

  test('a header is an argument only if it is named, and the real one wins', async () => {
    expect(await data('tenant', { 'x-tenant': 'a' })).toEqual({ tenant: 'a' });
    const real = { headers: { 'x-tenant': 'real' } };
    expect(await data('tenant', { 'x-tenant': 'a' }, real)).toEqual({ tenant: 'real' });
    expect(await data('tenant', {}, real)).toEqual({ tenant: 'real' });
    expect(await data('tenant', { 'x-tenant': 'a\r\nx-role: admin' })).toMatch(
      /^INVALID_ARGUMENTS: x-tenant must be one short line/,
    );
    expect(await data('guarded', { 'x-tenant': 'closed' })).toMatch(/^PERMISSION_DENIED/);
    expect(argumentsOf(tools.api_role)).toEqual([]);
    expect(await data('role', { 'x-role': 'admin' })).toMatch(/^INVALID_ARGUMENTS/);
    expect(app.logs.warn.filter((line) => line.includes('headerArguments'))).toEqual([
      expect.stringMatching(/ApiController\.role.*x-role/),
    ]);
  });
});

test('a named header that no route is known to read goes to all, since middleware may', async () => {
  @Controller()
  class PingController {
    @Get('ping') ping(@Req() request: any) {
      return { language: request.language };
    }
  }
  const app = await serve({
    controllers: [PingController],
    mcp: { headerArguments: ['x-language'] },
    setup: (nest) =>
      nest.use(
        (request: any, _: unknown, next: any) => ((request.language = request.headers['x-language']), next()),
      ),
  });
  expect((await app.call('ping_ping', { 'x-language': 'fr' })).data).toEqual({ language: 'fr' });
});

test("the caller's credential cannot be named as an argument", async () => {
  await expect(serve({ mcp: { headerArguments: ['Authorization'] } })).rejects.toThrow('headerArguments');
});

test('a class that was imported as a type meets the whitelist as it does over REST', async () => {
  @Controller()
  class TypedController {
    @Post('typed') typed(@Body() body: Function) {
      return { ...body };
    }
  }
  const app = await serve({
    controllers: [TypedController],
    setup: (nest) => nest.useGlobalPipes(new ValidationPipe({ whitelist: true, forbidNonWhitelisted: true })),
  });
  const rest = await app.http('/typed', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '{"admin":true}',
  });
  expect(rest.status).toBe(400);
  expect((await app.call('typed_typed', { body: { admin: true } })).text).toBe(
    `INVALID_ARGUMENTS: ${rest.body.message[0]}`,
  );
});

test.each([
  ['express', false],
  ['fastify', false],
  ['express', true],
] as const)(
  'on %s, an undescribed query has objects only if REST has: %s',
  async (platform, readsBrackets) => {
    @Controller()
    class FindController {
      @Get('all') all(@Query() query: any) {
        return query;
      }
      @Get('one') one(@Query('token') token: any) {
        return { token };
      }
    }
    const setup = (nest: any) => readsBrackets && nest.set('query parser', 'extended');
    const { call } = await serve({ platform, controllers: [FindController], setup });
    const refusal = expect.stringMatching(/^INVALID_ARGUMENTS: token must be a value/);
    for (const token of [{ $ne: '1' }, [{ $gt: '' }], {}]) {
      for (const { data, text } of [
        await call('find_all', { query: { token } }),
        await call('find_one', { token }),
      ])
        expect(data ?? text).toEqual(readsBrackets ? { token } : refusal);
    }
    expect((await call('find_all', { query: { token: ['a'] } })).data).toEqual({ token: ['a'] });
  },
);
