import { connect } from 'node:net';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { IsBoolean, IsIn, IsInt, IsOptional, Min } from 'class-validator';
import compression from 'compression';
import { McpArg, McpContext, McpCtx, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { catchError, of, retry } from 'rxjs';
import { bearer, closeApps, PLATFORMS, sleep, startApp, type TestApp, until } from '../support/app.js';
import { client2026, CLIENTS } from '../support/clients.js';

afterEach(closeApps);

class ConfirmDto {
  @IsBoolean() sure!: boolean;
  @IsOptional() @IsInt() @Min(1) count?: number;
  @IsOptional() @IsIn(['cash', 'card']) paid?: string;
}

let work: (context: McpContext) => unknown;
let sold: unknown[];
let price: number;
beforeEach(() => void ([sold, price] = [[], 100]));

async function sell(id: number, context: McpContext) {
  const answer = await context.elicit(ConfirmDto, `Sell car ${id} for ${price}?`, { key: 'confirm' });
  if (answer.action !== 'accept') return answer.action;
  sold.push(answer.content);
  return 'sold';
}

@Injectable()
class Tools {
  @McpTool({ description: 'Works.' })
  work(context: McpContext) {
    return work(context);
  }

  @McpTool({ description: 'Sells.' })
  sell(@McpArg('id') id: number, @McpCtx() context: McpContext) {
    return sell(id, context);
  }

  @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(catchError(() => of('swallowed'))) })
  @McpTool({ description: 'Sells once.', idempotencyKey: true })
  sellOnce(@McpArg('id') id: number, @McpCtx() context: McpContext) {
    return sell(id, context);
  }

  @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(retry(2)) })
  @McpTool({ description: 'Works, with retries.' })
  retried(context: McpContext) {
    return work(context);
  }
}

const secret = 'a secret that both replicas of the test share';
const auth = ({ headers }: any) => ({ user: { id: headers.authorization ?? 'viewer' } });

describe.each(PLATFORMS)('on %s', (platform) => {
  const start = (mcp = {}) =>
    startApp({
      platform,
      providers: [Tools],
      mcp: { auth, secret, store: memoryStore(), ...mcp },
      setup: (app) => app.use(compression({ threshold: 0 })),
    });

  describe('progress', () => {
    test.each(CLIENTS)(
      'reaches the %s client while the tool runs, behind compression',
      async (_era, connectClient) => {
        const client = await connectClient((await start()).url);
        const seen: unknown[] = [];
        work = async ({ reportProgress }) => {
          reportProgress({ progress: 1, total: 2, message: 'Half.' });
          await until(() => seen.length === 1);
          return 'done';
        };
        const options = { onprogress: (update: unknown) => seen.push(update) };
        const result = await client.callTool(
          { name: 'work' },
          ...(_era === '2025' ? [undefined, options] : [options]),
        );
        expect([seen, result.content[0].text]).toEqual([
          [{ progress: 1, total: 2, message: 'Half.' }],
          'done',
        ]);
        await client.close();
      },
    );

    test('opens a stream only when it was asked for and can be taken, and only ever grows', async () => {
      const { call } = await start();
      work = ({ reportProgress }) =>
        [1, 1, 0, Number.NaN, 2].forEach((progress) => reportProgress({ progress }));
      const meta = { progressToken: 'p' };
      expect((await call('work')).events).toEqual([]);
      expect((await call('work', {}, { meta, headers: { accept: 'application/json' } })).events).toEqual([]);
      const { events, text } = await call('work', {}, { meta });
      expect([events.map(({ params }) => params?.progress), text]).toEqual([[1, 2, undefined], 'OK']);
    });

    test('is not piled up for a client that does not read, which still gets the last of it', async () => {
      const { origin } = await start();
      let finished = false;
      work = async ({ reportProgress }) => {
        for (let progress = 1; progress <= 40_000; progress++) {
          reportProgress({ progress, message: 'a '.repeat(500) });
          if (progress % 1000 === 0) await sleep(0);
        }
        finished = true;
      };
      const body = JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name: 'work', _meta: { progressToken: 1 } },
      });
      const socket = connect(Number(new URL(origin).port), '127.0.0.1').pause();
      socket.write(
        `POST /mcp HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
      );
      await until(() => finished);
      const received = Buffer.concat(await socket.toArray()).toString();
      // Of 44 MB reported, only what the kernel's buffers held can arrive.
      expect(received.length).toBeLessThan(15_000_000);
      expect(received.slice(-1500)).toMatch(/"progress":40000.*"text":"OK"/s);
    });
  });

  test('log messages go to a 2026 client only from the level that it asks for, redacted', async () => {
    const { call } = await start();
    work = ({ log }) => (log('info', 'Starting.'), log('error', { password: 'hunter2' }));
    expect((await call('work', {}, { modern: true })).events).toEqual([]);
    const { events } = await call(
      'work',
      {},
      { modern: true, meta: { 'io.modelcontextprotocol/logLevel': 'warning' } },
    );
    expect(events.slice(0, -1).map(({ params }) => params)).toEqual([
      { level: 'error', data: { password: '[redacted]' } },
    ]);
  });

  describe('elicit', () => {
    const capable = (capabilities: object = { elicitation: {} }) => ({
      modern: true,
      meta: { 'io.modelcontextprotocol/clientCapabilities': capabilities },
    });
    const accept = (content: object) => ({ confirm: { action: 'accept', content } });
    const ask = async ({ call }: TestApp, tool = 'sell', args: object = { id: 7 }) =>
      (await call(tool, args, capable())).result;
    const reply = (
      { call }: TestApp,
      params: object,
      tool = 'sell',
      args: object = { id: 7 },
      sending = {},
    ) => call(tool, args, { ...capable(), params, ...sending });

    test('the official client is asked, and the method gets a validated instance', async () => {
      const client = await client2026((await start()).url, {}, { capabilities: { elicitation: {} } });
      const asked: any[] = [];
      client.setRequestHandler(
        'elicitation/create',
        ({ params }: any) => (asked.push(params), { action: 'accept', content: { sure: true } }),
      );
      expect((await client.callTool({ name: 'sell', arguments: { id: 7 } })).content[0].text).toBe('sold');
      expect(asked).toMatchObject([
        {
          message: 'Sell car 7 for 100?',
          requestedSchema: { required: ['sure'], properties: { paid: { enum: ['cash', 'card'] } } },
        },
      ]);
      expect(sold).toEqual([expect.any(ConfirmDto)]);
      await client.close();
    });

    test('any replica takes the answer, a refusal too', async () => {
      const [first, second] = [await start(), await start()];
      const { requestState, resultType } = await ask(first);
      expect([resultType, sold]).toEqual(['input_required', []]);
      expect(
        (await reply(second, { requestState, inputResponses: { confirm: { action: 'decline' } } })).text,
      ).toBe('decline');
      expect((await reply(second, { requestState, inputResponses: accept({ sure: true }) })).text).toBe(
        'sold',
      );
    });

    test('state is good for one caller, tool, set of arguments and secret, for ten minutes', async () => {
      const server = await start();
      const { requestState } = await ask(server);
      const params = { requestState, inputResponses: accept({ sure: true }) };
      const refusals = [
        await reply(server, params, 'sell', { id: 8 }),
        await reply(server, params, 'sell', { id: 7 }, bearer('manager')),
        await reply(server, params, 'work', {}),
        await reply(server, { ...params, requestState: `${requestState}x` }),
        await reply(server, { ...params, requestState: { toString: 0 } }),
        await reply(await start({ secret: `${secret}, changed` }), params),
      ];
      const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
      refusals.push(await reply(server, params).finally(() => later.mockRestore()));
      expect(refusals.map(({ error }) => error?.code)).toEqual(Array(7).fill(-32602));
      expect(sold).toEqual([]);
    });

    test('it asks again where the answer is unsigned, malformed, invalid, or to other words', async () => {
      const server = await start();
      const { requestState } = await ask(server);
      const messageAfter = async (params: object) =>
        (await reply(server, params)).result.inputRequests.confirm.params.message;
      expect(await messageAfter({ inputResponses: accept({ sure: true }) })).toBe('Sell car 7 for 100?');
      expect(await messageAfter({ requestState, inputResponses: { confirm: 5 } })).toBe(
        'Sell car 7 for 100?',
      );
      expect(await messageAfter({ requestState, inputResponses: accept({ sure: true, count: 0 }) })).toMatch(
        /Please correct this: count/,
      );
      price = 50;
      expect(await messageAfter({ requestState, inputResponses: accept({ sure: true }) })).toBe(
        'Sell car 7 for 50?',
      );
      expect(sold).toEqual([]);
    });

    test('under an idempotency key and an interceptor that swallows errors, asking frees the key and the answered call runs once', async () => {
      const server = await start();
      const args = { id: 7, idempotencyKey: 'k' };
      const params = {
        requestState: (await ask(server, 'sell_once', args)).requestState,
        inputResponses: accept({ sure: true }),
      };
      expect((await reply(server, params, 'sell_once', args)).text).toBe('sold');
      expect((await reply(server, params, 'sell_once', args)).text).toBe('sold');
      expect((await ask(server, 'sell_once', args)).content[0].text).toBe('sold');
      expect(sold).toHaveLength(1);
    });

    test('questions asked together travel together, and earlier answers are carried to later rounds', async () => {
      const { call } = await start();
      const sending = capable({ elicitation: {}, sampling: {}, roots: {} });
      work = async ({ elicit, sample, listRoots }) => {
        const [roots, sampled] = await Promise.all([listRoots(), sample({ messages: [], maxTokens: 5 })]);
        return [roots[0].uri, sampled.model, (await elicit(ConfirmDto, 'Sure?')).action];
      };
      const round = async (requestState?: string, inputResponses?: object) =>
        (await call('work', {}, { ...sending, params: { requestState, inputResponses } })).result;
      const first = await round();
      expect(Object.keys(first.inputRequests)).toEqual(['question_1', 'question_2']);
      const second = await round(first.requestState, {
        question_1: { roots: [{ uri: 'file:///a' }] },
        question_2: { role: 'assistant', model: 'm', content: { type: 'text', text: 'hi' } },
      });
      const third = await round(second.requestState, { question_3: { action: 'cancel' } });
      expect(third.structuredContent.items).toEqual(['file:///a', 'm', 'cancel']);
    });

    test('an interceptor that retries does not multiply the question', async () => {
      work = ({ elicit }) => elicit(ConfirmDto, 'Sure?');
      expect(Object.keys((await ask(await start(), 'retried', {})).inputRequests)).toEqual(['question_1']);
    });

    test('a user without an id is refused, since state could not be bound to them', async () => {
      const server = await start({ auth: () => ({ user: { role: 'viewer' } }) });
      expect((await ask(server)).content[0].text).toMatch(/^PERMISSION_DENIED: .*callerIdOf/);
      expect(server.logs.error).toEqual([]);
    });

    test("a request to sample with tools is never sent, since the client's model may not have them", async () => {
      const { call, logs } = await start();
      work = ({ sample }) => sample({ messages: [], maxTokens: 5, tools: [] } as never);
      expect((await call('work', {}, capable({ sampling: {} }))).text).toMatch(/^INTERNAL_ERROR/);
      expect(logs.error.join()).toContain('`tools`');
    });

    test('a client that cannot be asked is told why, and a server without a secret logs the fix', async () => {
      const { call } = await start();
      expect((await call('sell', { id: 7 })).text).toMatch(/^UNSUPPORTED_REVISION: .*2026-07-28/);
      expect(await call('sell', { id: 7 }, capable({}))).toMatchObject({
        status: 400,
        error: { code: -32021, data: { requiredCapabilities: { elicitation: {} } } },
      });
      expect((await call('sell', { id: 7 }, capable({ elicitation: { url: {} } }))).error.code).toBe(-32021);
      const unsigned = await start({ secret: undefined });
      expect((await ask(unsigned)).content[0].text).toMatch(/^INTERNAL_ERROR/);
      expect(unsigned.logs.error.join()).toContain('`secret`');
    });
  });
});
