import { Agent, request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import {
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Injectable,
  Param,
  ParseArrayPipe,
  ParseIntPipe,
  Post,
  Put,
  Query,
  ValidationPipe,
} from '@nestjs/common';
import { Type } from 'class-transformer';
import {
  IsBoolean,
  IsDate,
  IsEmail,
  IsIn,
  IsInt,
  IsObject,
  IsOptional,
  IsString,
  Length,
  Min,
  ValidateNested,
} from 'class-validator';
import fc from 'fast-check';
import { McpArg, McpContext, McpCtx, McpPrompt, McpResource, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { z } from 'zod';
import { closeApps, MODERN, PLATFORMS, startApp, type TestApp } from '../support/app.js';

// A longer search: FUZZ_RUNS=20000 FUZZ_SEED=1 npx jest test/core/fuzz
const RUNS = { numRuns: Number(process.env.FUZZ_RUNS ?? 100), seed: Number(process.env.FUZZ_SEED ?? 8) };
jest.setTimeout(30_000 + RUNS.numRuns * 100);

class LineDto {
  @IsString() @Length(1, 20) sku!: string;
  @IsOptional() @IsInt() @Min(1) quantity?: number;
  @IsOptional() @ValidateNested({ each: true }) @Type(() => LineDto) parts?: LineDto[];
}

class CardDto {
  @IsIn(['card']) kind!: string;
  @IsString() holder!: string;
}

class CashDto {
  @IsIn(['cash']) kind!: string;
}

const subTypes = [
  { name: 'card', value: CardDto },
  { name: 'cash', value: CashDto },
];

class OrderDto {
  @IsEmail() email!: string;
  @IsOptional() @IsDate() @Type(() => Date) due?: Date;
  @IsOptional() @IsObject() extra?: object;
  @ValidateNested({ each: true }) @Type(() => LineDto) lines!: LineDto[];
  @IsOptional()
  @ValidateNested()
  @Type(() => Object, { discriminator: { property: 'kind', subTypes }, keepDiscriminatorProperty: true })
  payment?: CardDto | CashDto;
}

class SearchDto {
  @IsString() brand!: string;
  @IsOptional() @IsIn(['new', 'used']) state?: string;
  @IsOptional() @IsInt() @Type(() => Number) limit?: number;
  @IsOptional() @IsBoolean() sold?: boolean;
  @IsOptional() @IsString({ each: true }) tags?: string[];
}

const DTOS = [LineDto, CardDto, CashDto, OrderDto, SearchDto];
const BUILT_IN = [Object, Array, Function, String, Number, Boolean, Date];
const PROTOTYPES = [...DTOS, ...BUILT_IN].map(({ prototype }) => prototype);
const prototypeState = () =>
  PROTOTYPES.map((each) => [
    Object.getPrototypeOf(each),
    ...Reflect.ownKeys(each).flatMap((key) => [key, Object.getOwnPropertyDescriptor(each, key)!.value]),
  ]).flat();

let reached = 0;

/** Gives back what a method received, and fails the call where any part of it inherits from what was sent. */
function received<T>(value: T): T {
  reached++;
  const visit = (part: unknown): void => {
    if (typeof part !== 'object' || part === null) return;
    if ('polluted' in part && !Object.hasOwn(part, 'polluted')) throw new Error('A prototype was replaced.');
    Object.values(part).forEach(visit);
  };
  visit(value);
  return value;
}

@Injectable()
class Shop {
  @McpTool({ description: 'Orders.', session: { fromInput: 'chat' } })
  order(input: OrderDto, @McpCtx() context: McpContext) {
    context.reportProgress({ progress: 1 });
    context.log('info', 'Ordering.');
    return received(input);
  }

  @McpTool({ description: 'Orders once.', idempotencyKey: true })
  keyed(input: OrderDto) {
    return received(input);
  }

  @McpTool({ description: 'Asks first.' })
  async asking(@McpArg('brand') brand: string, @McpCtx() context: McpContext) {
    return received([brand, await context.elicit(CashDto, 'How?')]);
  }

  @McpTool({
    description: 'Takes Zod.',
    input: z.object({ brand: z.string(), extra: z.record(z.string(), z.unknown()).optional() }),
  })
  zod(input: object) {
    return received(input);
  }

  @McpTool({
    description: 'Takes a JSON Schema.',
    input: {
      type: 'object',
      properties: {
        region: { type: 'string', 'x-mcp-header': 'Region' },
        tags: { type: 'array', items: {}, uniqueItems: true },
      },
      additionalProperties: true,
    },
  })
  open(input: object) {
    return received(input);
  }

  @McpResource({ uri: 'cars://{brand}{?state,limit,tags}', description: 'Cars.' })
  cars(input: SearchDto) {
    return received(input);
  }

  @McpPrompt({ description: 'An advert.', complete: { brand: 'brands' } })
  advert(input: SearchDto) {
    return JSON.stringify(received(input));
  }

  brands(typed: string) {
    return received([typed.toUpperCase()]);
  }
}

@Controller('dealers/:dealer')
class Dealers {
  @Get('cars')
  @McpTool({ description: 'Searches.' })
  search(@Param('dealer') dealer: string, @Query() query: SearchDto) {
    return received({ dealer, query });
  }

  @Get('files/:name.:type')
  @McpTool({ description: 'Reads.' })
  file(@Param() params: object, @Query('page', new DefaultValuePipe(1), ParseIntPipe) page: number) {
    return received({ params, page });
  }

  @Put('orders/:id')
  @McpTool({ description: 'Replaces.' })
  replace(@Param('id', ParseIntPipe) id: number, @Body() order: OrderDto) {
    return received({ id, order });
  }

  @Post('lines')
  @McpTool({ description: 'Adds.' })
  add(@Body(new ParseArrayPipe({ items: LineDto })) lines: LineDto[]) {
    return received(lines);
  }
}

const LINES = [{ sku: 'a', quantity: 1, parts: [{ sku: 'b' }] }];
const SEARCH = { brand: 'Volvo', state: 'new', limit: 2, sold: true, tags: ['red'] };
const ORDER = {
  email: 'viewer@example.com',
  due: '2027-03-04T10:00:00Z',
  extra: { note: 'x' },
  lines: LINES,
  payment: { kind: 'card', holder: 'viewer' },
};
const tool = (name: string, args: object): [string, object] => ['tools/call', { name, arguments: args }];
const CALLS: [method: string, params: object][] = [
  tool('order', { ...ORDER, chat: 'c' }),
  tool('keyed', { ...ORDER, idempotencyKey: 'k' }),
  tool('zod', { brand: 'Volvo', extra: { note: 'x' } }),
  tool('open', { tags: [{ a: 1 }, { a: 2 }], more: { note: 'x' } }),
  tool('search', { dealer: 'd', ...SEARCH }),
  tool('file', { dealer: 'd', name: 'a', type: 'txt', page: 2 }),
  tool('replace', { dealer: 'd', id: 1, ...ORDER }),
  tool('add', { dealer: 'd', items: LINES }),
  ['prompts/get', { name: 'advert', arguments: { brand: 'Volvo', limit: '2' } }],
];
const REQUESTS: typeof CALLS = [
  ...CALLS,
  [
    'tools/call',
    { name: 'asking', arguments: { brand: 'Volvo' }, requestState: 'v1.a.b', inputResponses: { a: {} } },
  ],
  tool('asking', { brand: 'Volvo' }),
  ['resources/read', { uri: 'cars://Volvo?limit=2' }],
  ...[
    { type: 'ref/prompt', name: 'advert' },
    { type: 'ref/resource', uri: 'cars://{brand}{?state,limit,tags}' },
  ].flatMap((ref) =>
    ['brand', 'state'].map((name): [string, object] => [
      'completion/complete',
      { ref, argument: { name, value: 'n' }, context: { arguments: { brand: 'Volvo' } } },
    ]),
  ),
  [
    'initialize',
    { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'a', version: '1' } },
  ],
  ['logging/setLevel', { level: 'info' }],
  ['notifications/cancelled', { requestId: 1 }],
  ...['tools/list', 'prompts/list', 'resources/templates/list', 'server/discover', 'ping'].map(
    (method): [string, object] => [method, { cursor: 'a' }],
  ),
];

const INHERITED = [
  '__proto__',
  'constructor',
  'prototype',
  'toString',
  'valueOf',
  'hasOwnProperty',
  'toJSON',
];
const HUGE = 'a number too large for JSON.stringify';
const name = fc.oneof(
  fc.constantFrom(...INHERITED, 'then', 'length', 'polluted', 'kind', '0', ''),
  fc.string(),
);
const fragment = fc.constantFrom(
  ...INHERITED,
  ...'.. . / \\ % %2F %E0%A4 ? # & = [ ] { } " * ; : $& \0 \r\n \ud800 \udc00 😀 é 1 -0 1e999 true null'.split(
    ' ',
  ),
  ' ',
  '{"__proto__":{"polluted":1}}',
  '[{"constructor":{"prototype":{"polluted":1}}}]',
  '2027-02-30',
  '+275760-09-14T00:00:00Z',
);
const string = fc.oneof(fc.string({ unit: fragment, maxLength: 3 }), fc.string({ unit: 'binary' }));
const { json } = fc.letrec<{ json: unknown }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(string, fc.constantFrom(null, true, HUGE, 2 ** 53), fc.integer(), fc.double()),
    string,
    fc.array(tie('json'), { maxLength: 3 }),
    fc.array(fc.tuple(name, tie('json')), { maxLength: 3 }).map(Object.fromEntries),
    fc.constantFrom({ polluted: 1 }, { prototype: { polluted: 1 } }),
  ),
}));

const pathsIn = (value: unknown): string[][] =>
  typeof value === 'object' && value !== null
    ? [[], ...Object.entries(value).flatMap(([key, part]) => pathsIn(part).map((path) => [key, ...path]))]
    : [[]];

function withValue(holder: any, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const part = withValue(holder?.[key], rest, value);
  if (Array.isArray(holder) && /^\d$/.test(key)) return Object.assign([...holder], { [key]: part });
  return { ...(typeof holder === 'object' && holder), [key]: part };
}

/** A valid value with one or two parts replaced, dropped or added, which gets further than noise would. */
function damaged(valid: unknown): fc.Arbitrary<any> {
  const path = fc.constantFrom(...pathsIn(valid));
  const place = fc.oneof(
    path,
    fc.tuple(path, name).map(([to, key]) => [...to, key]),
  );
  return fc
    .array(fc.tuple(place, fc.option(json, { nil: undefined })), { minLength: 1, maxLength: 2 })
    .map((changes) => changes.reduce((value, [at, part]) => withValue(value, at, part), valid));
}

function message([method, params]: [string, any], modern: boolean) {
  const envelope = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
    'io.modelcontextprotocol/logLevel': 'info',
  };
  const _meta = { progressToken: 1, ...(modern && envelope) };
  const named = params.name ?? params.uri;
  const mirrored = {
    'mcp-protocol-version': MODERN,
    'mcp-method': method,
    ...(named && { 'mcp-name': `=?base64?${Buffer.from(named).toString('base64')}?=` }),
  };
  return {
    body: { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    headers: modern ? mirrored : {},
  };
}

interface Sent {
  body: unknown;
  headers: object;
  query?: string;
}

const anyMessage = fc.tuple(fc.constantFrom(...REQUESTS), fc.boolean()).map((picked) => message(...picked));
const HEADERS =
  'accept content-type content-encoding origin host authorization cookie mcp-protocol-version mcp-method mcp-name ' +
  'mcp-param-region mcp-session-id last-event-id x-forwarded-for if-none-match constructor __proto__';
const headerValue = fc.string({
  maxLength: 4,
  unit: fc.oneof(
    fc.constantFrom(...INHERITED, MODERN, '2025-03-26', 'application/json', '; charset=', 'utf-16', 'gzip'),
    fc.constantFrom('Bearer ', 'http://', 'localhost', '[::1', ':99999', '=?base64?', '/w==', '?=', '*/*'),
    fc.integer({ min: 32, max: 255 }).map((code) => String.fromCharCode(code === 127 ? 9 : code)),
  ),
});

const INPUTS: Record<string, fc.Arbitrary<Sent>> = {
  arguments: fc
    .tuple(fc.constantFrom(...CALLS), fc.boolean())
    .chain(([[method, params], modern]) =>
      damaged((params as any).arguments).map((args) =>
        message([method, { ...params, arguments: args }], modern),
      ),
    ),
  messages: anyMessage.chain(({ body, headers }) => damaged(body).map((sent) => ({ body: sent, headers }))),
  'resource URIs': fc
    .tuple(string, fc.constantFrom('', '?limit=', '?tags=', '?'), string, fc.boolean())
    .map(([brand, key, value, modern]) =>
      message(['resources/read', { uri: `cars://${brand}${key}${value}` }], modern),
    ),
  headers: fc
    .tuple(
      anyMessage,
      fc.array(fc.tuple(fc.constantFrom(...HEADERS.split(' ')), headerValue), { maxLength: 3 }),
    )
    .map(([{ body, headers }, more]) => ({ body, headers: { ...headers, ...Object.fromEntries(more) } })),
  'endpoint queries': fc
    .tuple(anyMessage, fc.constantFrom('brand=', 'brand=a&brand=', 'brand[a]=', 'limit=', ''), string)
    .map(([sent, key, value]) => ({ ...sent, query: key + value.replace(/[^!-~]/g, '%ff') })),
  bytes: fc
    .tuple(anyMessage, fc.nat(), fc.nat(2), fc.uint8Array({ maxLength: 2 }))
    .map(([{ body, headers }, position, dropped, added]) => {
      const bytes = Buffer.from(JSON.stringify(body));
      const at = position % bytes.length;
      return { body: Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + dropped)]), headers };
    }),
};

const SETUPS = PLATFORMS.flatMap(
  (platform) =>
    [
      [platform, 'reject'],
      [platform, 'strip'],
    ] as const,
);

describe.each(SETUPS)('fuzzing on %s, set to %s unknown arguments', (platform, unknownArguments) => {
  const agent = new Agent({ keepAlive: true });
  let app: TestApp;

  // Not fetch, which refuses or rewrites some of the headers.
  const send = ({ body, headers, query = '' }: Sent) =>
    new Promise<{ status: number; raw: string }>((resolve, reject) => {
      const path = `/mcp?${query}`;
      const all = { 'content-type': 'application/json', ...headers };
      const bytes = Buffer.isBuffer(body)
        ? body
        : Buffer.from(JSON.stringify(body ?? null).replaceAll(`"${HUGE}"`, '1e999'));
      httpRequest(app.origin, { agent, path, method: 'POST', headers: all }, (response) =>
        resolve(text(response).then((raw) => ({ status: response.statusCode!, raw }))),
      )
        .on('error', reject)
        .end(bytes);
    });

  async function faultsOf(sent: Sent) {
    const { status, raw } = await send(sent);
    const isInternal = status >= 500 || /INTERNAL_ERROR|"code":-32603/.test(raw);
    return [...(isInternal ? [`${status} ${raw}`] : []), ...app.logs.error.splice(0)];
  }

  beforeAll(async () => {
    app = await startApp({
      platform,
      mcp: {
        auth: () => ({ user: { id: 'viewer' } }),
        unknownArguments,
        store: memoryStore(),
        idempotency: { ttlMs: 1 },
        secret: 'a secret that is long enough to sign the state',
        forwardQueryParams: ['brand', 'limit'],
        onCall: (event) => JSON.stringify(event),
      },
      providers: [Shop],
      controllers: [Dealers],
      setup: (nest) => nest.useGlobalPipes(new ValidationPipe({ transform: true })),
    });
  });
  afterAll(async () => {
    agent.destroy();
    await closeApps();
  });

  it('starts from calls that succeed', async () => {
    for (const call of CALLS) expect((await send(message(call, true))).raw).not.toMatch(/"isError"|"error"/);
  });

  // Chance alone takes thousands of runs to put one of these in one given place.
  it.each([null, { toString: 0 }, [[]], '\ud800', HUGE])(
    'answers %j in every place of every message',
    async (value) => {
      const sweep = async ({ body, headers }: Sent) => {
        for (const path of pathsIn(body)) {
          expect([path, ...(await faultsOf({ body: withValue(body, path, value), headers }))]).toEqual([
            path,
          ]);
        }
      };
      for (const request of REQUESTS) await sweep(message(request, true));
    },
  );

  it.each(Object.keys(INPUTS))(
    'answers any %s with no internal error and no changed prototype',
    async (kind) => {
      const prototypes = prototypeState();
      const before = reached;
      await fc.assert(
        fc.asyncProperty(INPUTS[kind]!, async (sent) => {
          expect(await faultsOf(sent)).toEqual([]);
        }),
        RUNS,
      );
      expect(prototypeState()).toEqual(prototypes);
      expect(reached).toBeGreaterThan(before);
    },
  );
});
