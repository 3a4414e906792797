import {
  BadRequestException,
  Body,
  Controller,
  Cookies,
  Get,
  Param,
  Post,
  Query,
  StandardSchemaValidationPipe,
  UsePipes,
} from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { createZodDto, ZodValidationPipe } from 'nestjs-zod';
import { z } from 'zod';
import { closeApps, PLATFORMS, startApp } from '../../support/app.js';
import { json, Tool, toolNamed } from '../support.js';

afterEach(closeApps);

let judged = 0;
const car = z.object({
  brand: z
    .string()
    .min(2)
    .refine(() => ++judged > 0),
  tags: z.string().transform((text) => text.split(' ')),
  doors: z.number().default(4),
});
const page = z.object({ limit: z.coerce.number().int().max(50).default(10) });
class CarDto extends createZodDto(car) {}
class PageDto extends createZodDto(page) {}

/** As Nest's manual has it. */
class ManualPipe {
  constructor(private readonly schema: z.ZodType) {}
  transform(value: unknown, { type }: any) {
    if (type !== 'body') return value;
    const { data, success } = this.schema.safeParse(value);
    if (!success) throw new BadRequestException('Validation failed');
    return data;
  }
}

@Controller()
class ByDto {
  @Tool(Post('cars')) add(@Body() body: CarDto, @Query() query: PageDto) {
    return { ...body, limit: query.limit };
  }
}

@Controller()
class BySchemaOption {
  @Tool(Post('cars')) add(@Body({ schema: car }) body: any, @Query({ schema: page }) query: any) {
    return { ...body, ...query };
  }
}

@Controller()
class ByParameterPipe {
  @Tool(Post('cars')) add(
    @Body(new ZodValidationPipe(car)) body: any,
    @Query(new ZodValidationPipe(page)) query: any,
  ) {
    return { ...body, ...query };
  }
}

@Controller()
class ByMethodPipe {
  @Tool(Post('cars')) @UsePipes(new ManualPipe(car)) add(@Body() body: any, @Query() query: PageDto) {
    return { ...body, limit: Number(query.limit) };
  }
}

// Nest 12 brought `{ schema }`, and a later release of it `@Cookies()`.
const hasSchemaOption = Boolean(StandardSchemaValidationPipe);
const withCookies = typeof Cookies === 'function' ? describe : describe.skip;

const piping = (useClass: any) => [{ provide: APP_PIPE, useClass }];
const PIPED = {
  'nestjs-zod with its pipe': { controllers: [ByDto], providers: piping(ZodValidationPipe) },
  ...(hasSchemaOption && {
    '{ schema } with StandardSchemaValidationPipe': {
      controllers: [BySchemaOption],
      providers: piping(StandardSchemaValidationPipe),
    },
  }),
  'a pipe on each parameter': { controllers: [ByParameterPipe] },
  "the app's own pipe on the method": { controllers: [ByMethodPipe] },
};
const UNPIPED = {
  'nestjs-zod with no pipe': { controllers: [ByDto] },
  ...(hasSchemaOption && { '{ schema } with no pipe': { controllers: [BySchemaOption] } }),
};

describe.each(PLATFORMS)('on %s', (platform) => {
  const sent = { brand: 'Saab', tags: 'old red' };
  const parsed = { brand: 'Saab', tags: ['old', 'red'], doors: 4, limit: 5 };

  test.each(Object.entries({ ...PIPED, ...UNPIPED }))(
    '%s describes the arguments and parses them once',
    async (_name, spec) => {
      const app = await startApp({ platform, ...spec });
      expect((await toolNamed(app, 'add')).inputSchema.required).toEqual(['brand', 'tags']);
      judged = 0;
      expect((await app.call('add', { ...sent, limit: 5 })).data).toEqual(parsed);
      expect(judged).toBe(1);
      expect((await app.call('add', { ...sent, brand: 'S', limit: 51 })).text).toMatch(
        /^INVALID_ARGUMENTS: (?=.*brand)(?=.*limit)/,
      );
    },
  );

  test.each(Object.entries(PIPED))('%s gives the same over HTTP', async (_name, spec) => {
    const { http } = await startApp({ platform, ...spec });
    expect((await http('/cars?limit=5', json('POST', sent))).body).toEqual(parsed);
  });
});

withCookies.each(PLATFORMS)('named parameters on %s', (platform) => {
  test("a named parameter's { schema } types it, and a cookie meets its pipes", async () => {
    @Controller()
    class Named {
      @Tool(Get('cars/:id'))
      find(
        @Param('id', { schema: z.coerce.number().int().positive() }) id: number,
        @Cookies('locale', { transform: (value: string) => value.toUpperCase() }) locale: string,
      ) {
        return { id, locale };
      }
    }
    const { call, http } = await startApp({
      platform,
      controllers: [Named],
      providers: piping(StandardSchemaValidationPipe),
    });
    const sending = { headers: { cookie: 'locale=sv' } };
    expect((await http('/cars/7', sending)).body).toEqual({ id: 7, locale: 'SV' });
    expect((await call('find', { id: 7 }, sending)).data).toEqual({ id: 7, locale: 'SV' });
    expect((await call('find', { id: -1 }, sending)).text).toMatch(/^INVALID_ARGUMENTS: id/);
  });
});
