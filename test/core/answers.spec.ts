import { Readable } from 'node:stream';
import {
  ClassSerializerInterceptor,
  ConflictException,
  ForbiddenException,
  HttpException,
  Injectable,
  NotFoundException,
  ServiceUnavailableException,
  StreamableFile,
  UnauthorizedException,
  UseInterceptors,
} from '@nestjs/common';
import { Exclude } from 'class-transformer';
import { IsInt, IsOptional, IsString, Min } from 'class-validator';
import { Decimal } from 'decimal.js';
import mongoose from 'mongoose';
import { McpArg, McpContext, McpCtx, McpResult, McpTool, McpToolError } from 'nestjs-mcp-tools';
import { EMPTY, finalize, map, NEVER, of, startWith, tap, throwError } from 'rxjs';
import { closeApps, PLATFORMS, sleep, startApp, type TestApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

class CarDto {
  @IsInt() id!: number;
  @IsOptional() @IsString() brand?: string;
}

class PageDto {
  @IsInt() @Min(1) limit = 20;
  @IsOptional() @IsString() status?: string;
}

class Account {
  name = 'viewer';
  @Exclude() pin = '1234';
}

const wrapInData = {
  intercept: (_context: any, next: any) => next.handle().pipe(map((data) => ({ ok: true, data }))),
};

let produce: (context: McpContext) => unknown;
let intercept: (value: unknown) => unknown;
let ends: string[];

@Injectable()
class Tools {
  @McpTool({ description: 'Gives anything.' })
  anything(@McpCtx() context: McpContext) {
    return produce(context);
  }

  @McpTool({ description: 'Gives a car.', output: CarDto })
  car(context: McpContext) {
    return produce(context);
  }

  @UseInterceptors(wrapInData, ClassSerializerInterceptor)
  @McpTool({ description: 'Gives cars, wrapped.', output: [CarDto] })
  wrapped(context: McpContext) {
    return produce(context);
  }

  @UseInterceptors(wrapInData, ClassSerializerInterceptor)
  @McpTool({ description: 'Gives anything, wrapped.' })
  wrappedAnything(context: McpContext) {
    return produce(context);
  }

  @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(map((value) => intercept(value))) })
  @McpTool({ description: 'Gives what an interceptor makes of it.' })
  intercepted(context: McpContext) {
    return produce(context);
  }

  @UseInterceptors({
    intercept: (_context, next) =>
      next
        .handle()
        .pipe(tap({ complete: () => ends.push('complete'), error: ({ name }) => ends.push(name) })),
  })
  @McpTool({ description: 'Hurries, watched.', timeoutMs: 100 })
  watched(context: McpContext) {
    return produce(context);
  }

  @McpTool({ description: 'Hurries.', timeoutMs: 30 })
  hurried(context: McpContext) {
    return produce(context);
  }

  @McpTool({ description: 'Draws.', mimeType: 'image/png' })
  draw() {
    return Buffer.from('png');
  }

  @McpTool({ description: 'Pages.' })
  page(page: PageDto, @McpArg('owner') owner: string, @McpArg('note', { optional: true }) note?: string) {
    return { page, isInstance: page instanceof PageDto, owner, note };
  }
}

const thrown = (error: unknown) => () => {
  throw error;
};

describe.each(PLATFORMS)('answers on %s', (platform) => {
  let server: TestApp;
  beforeAll(
    async () => void (server = await startApp({ platform, providers: [Tools], mcp: { auth: false } })),
  );
  afterAll(closeApps);
  beforeEach(() => void (server.logs.error.length = 0));

  const answerTo = (make: typeof produce, tool = 'anything') => {
    produce = make;
    return server.call(tool);
  };

  const Secretive = mongoose.model(
    `Secretive-${platform}`,
    new mongoose.Schema(
      { name: String, hash: String },
      { _id: false, toJSON: { transform: (_doc, { name }) => ({ name }) } },
    ),
  );

  test.each<[string, () => unknown, unknown]>([
    ['an object', () => ({ a: 1 }), { a: 1 }],
    ['an array', () => [1, 2], { items: [1, 2] }],
    ['a promise', async () => ({ a: 1 }), { a: 1 }],
    ['an observable', () => of({ a: 1 }, { a: 2 }), { a: 2 }],
    ['a promise of an observable', async () => of({ a: 1 }), { a: 1 }],
    ['a blog post', () => ({ content: [] }), { content: [] }],
    ['a BigInt field', () => ({ n: 2n ** 70n }), { n: '1180591620717411303424' }],
    ['an entity with an excluded field', () => ({ owner: new Account() }), { owner: { name: 'viewer' } }],
    ['a Mongoose document', () => new Secretive({ name: 'a', hash: 'h' }), { name: 'a' }],
    ['a decimal', () => ({ price: new Decimal('0.10') }), { price: '0.1' }],
  ])('%s is one text block and the same structured content', async (_name, make, data) => {
    expect((await answerTo(make)).result).toEqual({
      content: [{ type: 'text', text: JSON.stringify(data) }],
      structuredContent: data,
    });
  });

  test.each<[unknown, string]>([
    ['say "hi"\n', 'say "hi"\n'],
    ['', ''],
    [0, '0'],
    [false, 'false'],
    [null, 'null'],
    [12n, '12'],
    [undefined, 'OK'],
    [EMPTY, 'OK'],
  ])('%p is the text %p', async (value, text) => {
    expect((await answerTo(() => value)).result).toEqual({ content: [{ type: 'text', text }] });
  });

  test.each(['anything', 'wrapped_anything'])('an McpResult is sent as given by %s', async (tool) => {
    const given = {
      content: [{ type: 'resource_link' as const, uri: 'cars://1', name: 'Car' }],
      structuredContent: { id: 1 },
    };
    expect((await answerTo(() => new McpResult(given), tool)).result).toEqual(given);
  });

  test.each([
    ['image/png', { type: 'image', data: 'YWI=', mimeType: 'image/png' }],
    ['audio/wav', { type: 'audio', data: 'YWI=', mimeType: 'audio/wav' }],
    [
      'application/pdf',
      {
        type: 'resource',
        resource: { uri: 'attachment:a%20b.pdf', mimeType: 'application/pdf', blob: 'YWI=' },
      },
    ],
  ])('a file of type %s becomes its kind of content', async (type, block) => {
    const file = new StreamableFile(Readable.from([Buffer.from('a'), Buffer.from('b')]), {
      type,
      disposition: 'attachment; filename="a b.pdf"',
    });
    expect((await answerTo(() => file)).result.content).toEqual([block]);
  });

  test("a Buffer takes the tool's mimeType", async () => {
    expect((await server.call('draw')).result.content).toEqual([
      { type: 'image', data: 'cG5n', mimeType: 'image/png' },
    ]);
  });

  test('a declared output drops other fields from both copies', async () => {
    const { text, data } = await answerTo(() => ({ id: 1, cost: 900 }), 'car');
    expect([text, data]).toEqual(['{"id":1}', { id: 1 }]);
  });

  test.each<[unknown]>([[{ id: 'one' }], [null], [undefined], ['text'], [new McpResult({ content: [] })]])(
    'the result %j does not fit the output schema',
    async (value) => {
      const { text, result } = await answerTo(() => value, 'car');
      expect(text).toMatch(/^INVALID_OUTPUT: The tool did run/);
      expect(result).toEqual({ content: expect.anything(), isError: true });
    },
  );

  test.each(CLIENTS)(
    "an interceptor's wrapper agrees with the schema that the %s client checks",
    async (_era, connect) => {
      const client = await connect(server.url);
      await client.listTools();
      produce = () => [{ id: 1, cost: 900 }];
      expect((await client.callTool({ name: 'wrapped', arguments: {} })).structuredContent).toEqual({
        items: [{ id: 1 }],
      });
      expect((await client.callTool({ name: 'wrapped_anything', arguments: {} })).structuredContent).toEqual({
        ok: true,
        data: [{ id: 1, cost: 900 }],
      });
      await client.close();
    },
  );

  test.each([
    [new McpToolError('SOLD_OUT', 'None left.'), 'SOLD_OUT: None left.'],
    [new ForbiddenException('Not yours.'), 'PERMISSION_DENIED: Not yours.'],
    [new NotFoundException('No car 7.'), 'NOT_FOUND: No car 7.'],
    [new ConflictException(), 'CONFLICT: Conflict'],
    [new UnauthorizedException('Wrong PIN.'), 'UNAUTHORIZED: Wrong PIN.'],
    [new ServiceUnavailableException('Back at noon.'), 'SERVICE_UNAVAILABLE: Back at noon.'],
    [
      new ConflictException({
        message: 'Taken.',
        code: 'DUPLICATE',
        existingId: 7,
        apiKey: 'k',
        stack: 'at a.js',
      }),
      'CONFLICT: Taken. {"code":"DUPLICATE","existingId":7,"apiKey":"[redacted]"}',
    ],
    [
      new HttpException({ status: 422, errors: { password: 'incorrectPassword', pin: 'wrong-pin1' } }, 422),
      'UNPROCESSABLE_ENTITY: {"errors":{"password":"incorrectPassword","pin":"[redacted]"}}',
    ],
    [
      new HttpException({ errors: [{ field: 'year', message: 'Too old.' }] }, 400),
      'BAD_REQUEST: Too old. {"errors":[{"field":"year","message":"Too old."}]}',
    ],
    [new HttpException({ message: ['A; b.', 'C.'], error: 'Gone' }, 410), 'GONE: A; b.; C.'],
    [Object.assign(new Error('No such car.'), { statusCode: 404, expose: true }), 'NOT_FOUND: No such car.'],
    [new HttpException('Slow down.', 429), 'TOO_MANY_REQUESTS: Slow down.'],
    [
      new HttpException({ reason: 'locked', token: 'abc-123' }, 423),
      'LOCKED: {"reason":"locked","token":"[redacted]"}',
    ],
  ])('throwing %p tells the model', async (error, text) => {
    const expected = { content: [{ type: 'text', text }], isError: true };
    expect((await answerTo(thrown(error))).result).toEqual(expected);
    expect((await answerTo(() => throwError(() => error))).result).toEqual(expected);
  });

  const circular: any = { name: 'loop' };
  circular.self = [circular];

  test.each<[string, () => unknown, RegExp]>([
    ['an error', thrown(new Error('ECONNREFUSED db:5432')), /ECONNREFUSED db:5432/],
    ['a 502', thrown(new HttpException('ECONNREFUSED db:5432', 502)), /ECONNREFUSED db:5432/],
    [
      "another server's 404",
      thrown(Object.assign(new Error('No index cars'), { statusCode: 404 })),
      /No index/,
    ],
    ['a string', thrown('ECONNREFUSED db:5432'), /ECONNREFUSED db:5432/],
    ['undefined', thrown(undefined), /undefined/],
    ['a circular result', () => circular, /circular/i],
    [
      'a malformed content block',
      () => new McpResult({ content: [{ type: 'text' } as any] }),
      /content\[0\]/,
    ],
  ])('%s is an internal error whose reference the log repeats', async (_name, make, logged) => {
    const { text } = await answerTo(make);
    const [, reference] = /^INTERNAL_ERROR: The tool failed\. Reference: ([\w-]+)\.$/.exec(text)!;
    expect(server.logs.error).toEqual([expect.stringMatching(logged)]);
    expect(server.logs.error[0]).toContain(reference);
  });

  test('a timeout answers, and aborts the signal', async () => {
    let signal!: AbortSignal;
    const { text } = await answerTo(
      (context) => ((signal = context.signal), new Promise(() => undefined)),
      'hurried',
    );
    expect([text, signal.reason.name]).toEqual([
      expect.stringMatching(/^TIMEOUT: .*30 ms\. It may still take effect/),
      'TimeoutError',
    ]);
  });

  test('a signal that is first read after the timeout has aborted', async () => {
    let aborted;
    await answerTo((context) => sleep(60).then(() => (aborted = context.signal.aborted)), 'hurried');
    await sleep(80);
    expect(aborted).toBe(true);
  });

  test('an interceptor sees an observable that timed out fail, so that it caches or commits no part of it', async () => {
    ends = [];
    await answerTo(() => NEVER.pipe(startWith('half')), 'watched');
    expect(ends).toEqual(['TimeoutError']);
  });

  test.each([
    ['a Buffer', () => Buffer.from('contract')],
    ['a file', () => new StreamableFile(Buffer.from('contract'))],
    ['an McpResult', () => new McpResult({ content: [{ type: 'text', text: 'contract' }] })],
  ])(
    '%s that an interceptor withholds is not sent, and one that it wraps or copies is',
    async (_name, make) => {
      const { result } = await answerTo(make);
      for (const instead of [null, 'Not yours.', { withheld: true }]) {
        intercept = () => instead;
        expect((await answerTo(make, 'intercepted')).text).toBe(
          typeof instead === 'string' ? instead : JSON.stringify(instead),
        );
      }
      for (intercept of [(data: any) => ({ result: { data } }), (data: any) => ({ data: { ...data } })]) {
        const { raw } = await answerTo(make, 'intercepted');
        expect(JSON.parse(raw.replace('intercepted', 'anything')).result).toEqual(result);
      }
    },
  );

  test('a timeout unsubscribes from an observable', async () => {
    let unsubscribed = false;
    await answerTo(() => NEVER.pipe(finalize(() => (unsubscribed = true))), 'hurried');
    expect(unsubscribed).toBe(true);
  });

  test('the input and the named arguments share one schema, and each parameter gets its own', async () => {
    const { inputSchema } = (await server.tools()).find(({ name }) => name === 'page');
    expect([Object.keys(inputSchema.properties), inputSchema.required]).toEqual([
      ['limit', 'status', 'owner', 'note'],
      ['owner'],
    ]);
    expect((await server.call('page', { owner: 'a' })).data).toEqual({
      page: { limit: 20 },
      isInstance: true,
      owner: 'a',
    });
  });

  test('with no ValidationPipe, every fault in the arguments is told at once', async () => {
    const { text } = await server.call('page', { limit: -1, stauts: 'draft' });
    expect(text).toMatch(/^INVALID_ARGUMENTS: /);
    for (const fault of [/stauts.*status/, /limit/, /owner/]) expect(text).toMatch(fault);
  });
});

test("unknownArguments: 'strip' drops what is not declared", async () => {
  const { call } = await startApp({ providers: [Tools], mcp: { auth: false, unknownArguments: 'strip' } });
  expect((await call('page', { owner: 'a', extra: 1 })).data.page).toEqual({ limit: 20 });
  await closeApps();
});
