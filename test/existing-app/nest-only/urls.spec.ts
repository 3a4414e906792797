import { Controller, Get, Param, Query, UseGuards, ValidationPipe } from '@nestjs/common';
import { Transform, Type } from 'class-transformer';
import { IsArray, IsBoolean, IsDate, IsInt, IsOptional, IsString, ValidateNested } from 'class-validator';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../../support/app.js';
import { guardOf, Tool, toolNamed } from '../support.js';

afterAll(closeApps);

class RangeDto {
  @IsOptional() @Type(() => Number) @IsInt() min?: number;
  @IsOptional() @IsString({ each: true }) @IsArray() units?: string[];
}

class SearchDto {
  @IsOptional() @IsString() text?: string;
  @IsOptional() @IsArray() @IsString({ each: true }) tags?: string[];
  @IsOptional() @Transform(({ value }) => value.split(',')) @IsString({ each: true }) fields?: string[];
  @IsOptional() @Transform(({ value }) => [value].flat().map(Number)) @IsInt({ each: true }) ids?: number[];
  @IsOptional() @Transform(({ value }) => value === 'true') @IsBoolean() sold?: boolean;
  @IsOptional() @Type(() => Date) @IsDate() since?: Date;
  @IsOptional() @Type(() => RangeDto) @ValidateNested() range?: RangeDto;
  @IsOptional() @Type(() => RangeDto) @ValidateNested({ each: true }) ranges?: RangeDto[];
  @Type(() => Number) @IsInt() limit: number = 20;
}

let guardSaw: any;

@Controller()
class Search {
  @Tool(Get('search'))
  @UseGuards(guardOf((request) => (guardSaw = { url: request.url, query: { ...request.query } })))
  search(@Query() query: SearchDto) {
    return query;
  }

  @Tool(Get('named'))
  named(@Query('tags') tags?: string[]) {
    return { tags };
  }
}

const validating = (app: any) => app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true }));
const PARSERS = {
  express: { setup: validating },
  'express with qs': {
    setup(app: any) {
      app.set('query parser', 'extended');
      validating(app);
    },
  },
  'express with no pipe': {},
  fastify: { platform: 'fastify' as const, setup: validating },
};

describe.each(Object.entries(PARSERS))('query values on %s', (_name, spec) => {
  let app: TestApp;
  beforeAll(async () => void (app = await startApp({ controllers: [Search], ...spec })));

  test.each([
    { text: 'a&limit=1 +é😀%20#[x]' },
    { text: '' },
    { tags: ['a', 'b,c'] },
    { tags: ['a'] },
    { tags: [''] },
    { tags: [] },
    { tags: Array.from({ length: 150 }, (_, at) => `t${at}`) },
    { fields: ['a', 'b'] },
    { fields: ['a'] },
    { fields: [] },
    { ids: [1, 2] },
    { ids: [] },
    { sold: true },
    { sold: false },
    { since: '2026-03-04T10:00:00.000Z' },
    { range: { min: 1, units: ['km'] } },
    { range: { units: [] } },
    { range: {} },
    { ranges: [{ min: 1 }, { units: ['km', 'mi'] }] },
    { limit: 0 },
  ])('%j reaches the method as it was sent', async (args) => {
    const { data, text } = await app.call('search', args);
    expect(data ?? text).toEqual({ limit: 20, ...args });
  });

  test('null is as if absent', async () => {
    const args = { text: null, tags: null, sold: null, limit: null, range: { min: null } };
    expect((await app.call('search', args)).data).toEqual({ limit: 20, range: {} });
  });

  test('a named list stays a list', async () => {
    for (const tags of [[], ['a'], ['a', 'b']])
      expect((await app.call('named', { tags })).data).toEqual({ tags });
  });

  test('a guard sees the repaired values as text, in the shapes that the method gets', async () => {
    await app.call('search', { limit: '5', tags: '["a"]', range: '{"min":2}' });
    expect(guardSaw.query).toEqual({ limit: '5', tags: ['a'], range: { min: '2' } });
  });

  test('an item that the DTO would split in two is refused', async () => {
    expect((await app.call('search', { fields: ['a,b'] })).text).toMatch(/^INVALID_ARGUMENTS: fields/);
  });

  test('an empty list has another URL than no list', async () => {
    await app.call('search', { tags: [] });
    expect(guardSaw.url).toBe('/search?tags%5B%5D=');
  });

  test('as many values as a parser reads all arrive', async () => {
    const tags = Array(1000).fill('a');
    expect((await app.call('named', { tags })).data).toEqual({ tags });
  });

  test('more than a URL holds is refused, never cut short', async () => {
    for (const args of [{ tags: Array(1001).fill('a') }, { text: 'a'.repeat(20_000) }])
      expect((await app.call('search', args)).text).toMatch(/^INVALID_ARGUMENTS: .*must fit in a URL/);
  });
});

describe.each(PLATFORMS)('path values on %s', (platform) => {
  const isExpress = platform === 'express';
  let secretRuns = 0;

  @Controller('files')
  class Files {
    @Get('secret')
    @UseGuards(guardOf(() => false))
    secret() {
      return ++secretRuns;
    }

    @Get('open')
    open() {
      return ++secretRuns;
    }

    @Tool(Get(':name'))
    file(@Param('name') name: string) {
      return { name };
    }
  }

  @Controller()
  class Patterns {
    @Tool(Get(isExpress ? 'posts{/:year}' : 'posts/:year?'))
    posts(@Param('year') year?: string) {
      return { year };
    }

    @Tool(Get(isExpress ? 'tree/*path' : 'tree/*'))
    tree(@Param(isExpress ? 'path' : '*') path: any) {
      return { path: [path].flat().join('/') };
    }

    @Tool(Get('flights/:from-:to'))
    flight(@Param('from') from: string, @Param('to') to: string) {
      return { from, to };
    }
  }

  let app: TestApp;
  beforeAll(async () => void (app = await startApp({ platform, controllers: [Files, Patterns] })));

  test.each([
    'a/b',
    '../secret',
    'a b+c',
    'é😀',
    'v1.2.tar',
    '...',
    '50%',
    '%2e%2e',
    'a?b=c#d',
    'a;b',
    'a\\b',
    'a\r\nb',
    'secret/',
    '%73ecret',
  ])('%j is one value', async (name) => expect((await app.call('file', { name })).data).toEqual({ name }));

  test.each(['', '.', '..', '\ud800', null, ['a'], { a: 1 }])('%j makes no URL', async (name) => {
    expect((await app.call('file', { name })).text).toMatch(/^INVALID_ARGUMENTS: name/);
  });

  test.each(['secret', 'open', ...(isExpress ? ['SECRET'] : [])])(
    '%j does not run the sibling route',
    async (name) => {
      expect((await app.call('file', { name })).text).toBe(
        "INVALID_ARGUMENTS: name must not lead to the URL of another of the app's routes",
      );
      expect(secretRuns).toBe(0);
    },
  );

  test('an optional segment is an optional argument', async () => {
    expect((await toolNamed(app, 'posts')).inputSchema.required ?? []).toEqual([]);
    expect((await app.call('posts', {})).data).toEqual({});
    expect((await app.call('posts', { year: 2026 })).data).toEqual({ year: '2026' });
  });

  test('a wildcard takes slashes, and no dot segments', async () => {
    expect((await app.call('tree', { path: 'a b/é.txt' })).data).toEqual({ path: 'a b/é.txt' });
    expect((await app.call('tree', { path: 'a/../../files/open' })).text).toMatch(/^INVALID_ARGUMENTS: path/);
  });

  test('values that share a segment are never split elsewhere', async () => {
    expect((await app.call('flight', { from: 'a', to: 'b' })).data).toEqual({ from: 'a', to: 'b' });
    const answers = [
      await app.call('flight', { from: 'a-b', to: 'c' }),
      await app.call('flight', { from: 'a', to: 'b-c' }),
    ];
    // Both are one URL, which can mean only one of them.
    expect(answers.filter(({ text }) => text.startsWith('INVALID_ARGUMENTS: from, to'))).toHaveLength(1);
  });

  test('a stranger is refused before hearing of a missing or misleading value', async () => {
    const { call } = await startApp({
      platform,
      controllers: [Files],
      setup: (nest) => nest.useGlobalGuards(guardOf(() => false)),
    });
    expect([(await call('file', {})).status, (await call('file', { name: 'secret' })).status]).toEqual([
      403, 403,
    ]);
  });
});

test("a later optional segment never takes an earlier one's place", async () => {
  @Controller()
  class Archive {
    @Tool(Get('archive{/:year}{/:month}'))
    archive(@Param() params: any) {
      return params;
    }
  }
  const { call } = await startApp({ controllers: [Archive] });
  expect((await call('archive', { year: 2026, month: 3 })).data).toEqual({ year: '2026', month: '3' });
  expect((await call('archive', { month: 3 })).text).toMatch(/^INVALID_ARGUMENTS: year, month/);
});
