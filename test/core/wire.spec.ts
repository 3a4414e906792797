import { request as httpRequest } from 'node:http';
import { Body, Controller, Injectable, Post } from '@nestjs/common';
import { IsOptional, IsString } from 'class-validator';
import { McpArg, McpContext, McpCtx, McpTool } from 'nestjs-mcp-tools';
import { closeApps, MODERN, PLATFORMS, sleep, startApp, type TestApp, until } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

class EchoDto {
  @IsOptional() @IsString() text?: string;
}

let runs = 0;
let waiting: AbortSignal | undefined;

@Injectable()
class Tools {
  @McpTool({ description: 'Echoes.' })
  echo(input: EchoDto) {
    runs++;
    return { text: input.text };
  }

  @McpTool({ description: 'Echoes, later.' })
  async slowEcho(@McpArg('text') text: string, @McpArg('ms') ms: number) {
    await sleep(ms);
    return text;
  }

  @McpTool({ description: 'Waits.' })
  async wait(@McpCtx() context: McpContext) {
    waiting = context.signal;
    await sleep(300);
    context.signal.throwIfAborted();
  }

  @McpTool({
    description: 'Is routed by region.',
    input: { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } },
  })
  regional(input: object) {
    return input;
  }
}

@Controller('rest')
class Rest {
  @Post()
  take(@Body() body: object) {
    return body;
  }
}

const message = (args: string) =>
  `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"echo","arguments":${args}}}`;

describe.each(PLATFORMS)('the wire on %s', (platform) => {
  let server: TestApp;
  beforeAll(async () => {
    server = await startApp({
      platform,
      providers: [Tools],
      controllers: [Rest],
      mcp: { auth: false, instructions: 'Be brief.' },
      setup: (app) => app.enableCors({ origin: 'http://localhost:5173' }),
    });
  });
  afterAll(closeApps);
  beforeEach(() => void (runs = 0));

  test.each(CLIENTS)('the %s client connects, lists and calls', async (_era, connect) => {
    const client = await connect(server.url);
    expect(client.getInstructions()).toBe('Be brief.');
    expect(client.getServerVersion()).toMatchObject({ version: '1.0.0', name: 'nestjs-mcp-tools' });
    expect((await client.listTools()).tools.map(({ name }: any) => name)).toEqual([
      'echo',
      'slow_echo',
      'wait',
      'regional',
    ]);
    expect((await client.callTool({ name: 'echo', arguments: { text: 'hi' } })).structuredContent).toEqual({
      text: 'hi',
    });
    expect(
      (await client.callTool({ name: 'regional', arguments: { region: ' é ' } })).structuredContent,
    ).toEqual({ region: ' é ' });
    expect((await client.listResources()).resources).toEqual([]);
    expect((await client.listPrompts()).prompts).toEqual([]);
    await client.close();
  });

  test.each([
    ['2025-03-26', '2025-03-26'],
    ['2025-06-18', '2025-06-18'],
    ['2025-11-25', '2025-11-25'],
    ['2024-11-05', '2025-11-25'],
  ])('initialize with %s and no capabilities gives %s, and no session', async (asked, given) => {
    const { result, headers } = await server.rpc('initialize', { protocolVersion: asked });
    expect(result.protocolVersion).toBe(given);
    expect(headers.has('mcp-session-id')).toBe(false);
  });

  test.each([['application/json'], ['*/*'], [undefined]])('Accept: %s is served', async (accept) => {
    const headers = { 'content-type': 'application/json; charset=utf-8', ...(accept && { accept }) };
    const status = await new Promise((resolve) =>
      httpRequest(server.url, { method: 'POST', headers }, (response) =>
        resolve(response.resume().statusCode),
      ).end(message('{}')),
    );
    expect([status, runs]).toEqual([200, 1]);
  });

  test.each([[undefined], [null], [''], ['{}']])('arguments of %j are none', async (args) => {
    expect((await server.call('echo', args)).data).toEqual({});
  });

  test('arguments sent as JSON text, or behind a byte order mark, are read', async () => {
    expect((await server.call('echo', '{"text":"a"}')).data).toEqual({ text: 'a' });
    expect((await server.post(`\uFEFF${message('{"text":"b"}')}`)).data).toEqual({ text: 'b' });
  });

  test('callers that share an id each get their own answer', async () => {
    const texts = Array.from({ length: 20 }, (_, index) => `caller ${index}`);
    const answers = await Promise.all(
      texts.map((text, index) => server.call('slow_echo', { text, ms: 40 - 2 * index })),
    );
    expect(answers.map(({ text }) => text)).toEqual(texts);
  });

  test("a long argument arrives unchanged, past the app's own body limit, which still holds for its routes", async () => {
    const text = 'é😀'.repeat(350_000);
    expect((await server.call('echo', { text })).data.text).toBe(text);
    expect((await server.post({ text }, { path: '/rest' }).catch(() => ({ status: 413 }))).status).toBe(413);
  });

  test('brackets inside a string are no nesting', async () => {
    const text = `\\"${'[{'.repeat(500)}`;
    expect((await server.call('echo', { text })).data.text).toBe(text);
  });

  test.each<[string, string | Uint8Array, Record<string, string>, number, number]>([
    ['a form post', message('{}'), { 'content-type': 'application/x-www-form-urlencoded' }, 415, -32600],
    ['plain text', message('{}'), { 'content-type': 'text/plain' }, 415, -32600],
    ['a broken content type', message('{}'), { 'content-type': ';;' }, 415, -32600],
    ['a compressed body', message('{}'), { 'content-encoding': 'gzip' }, 415, -32600],
    ['malformed JSON', '{"jsonrpc":', {}, 400, -32700],
    ['an empty body', '', {}, 400, -32700],
    ['bytes that are not UTF-8', Buffer.from(message('{"text":"é"}'), 'latin1'), {}, 400, -32700],
    ['a batch', `[${message('{}')}]`, {}, 400, -32600],
    ['no JSON-RPC message', '{"name":"echo"}', {}, 400, -32600],
    ['null', 'null', {}, 400, -32600],
    ['a body over the limit', message(`{"text":"${'a'.repeat(4 * 1024 * 1024)}"}`), {}, 413, -32600],
    ['deep nesting', message(`{"text":${'['.repeat(10_000)}${']'.repeat(10_000)}}`), {}, 400, -32600],
    ['a million objects', message(`{"text":[${'{},'.repeat(1e6)}{}]}`), {}, 400, -32600],
    ['an unknown revision', message('{}'), { 'mcp-protocol-version': '2019-01-01' }, 400, -32022],
    ['the 2026 header without its envelope', message('{}'), { 'mcp-protocol-version': MODERN }, 400, -32602],
    ['a list for arguments', message('[1]'), {}, 200, -32602],
  ])('%s is refused, with CORS headers, and nothing runs', async (_name, body, headers, status, code) => {
    const answer = await server.post(body, { headers: { origin: 'http://localhost:5173', ...headers } });
    expect([answer.status, answer.error.code, runs]).toEqual([status, code, 0]);
    expect(answer.headers.get('access-control-allow-origin')).toBe('http://localhost:5173');
    expect((await server.call('echo')).status).toBe(200);
  });

  test('a chunked body over the limit is refused', async () => {
    const status = await new Promise((resolve) => {
      const headers = { 'content-type': 'application/json' };
      const request = httpRequest(server.url, { method: 'POST', headers }, (response) =>
        resolve(response.resume().statusCode),
      );
      for (let sent = 0; sent < 80; sent++) request.write(' '.repeat(65_536));
      request.end(message('{}'));
    });
    expect([status, runs]).toEqual([413, 0]);
  });

  test.each(['{"__proto__":{"admin":true}}', '{"constructor":{"prototype":{"admin":true}}}'])(
    '%s is refused',
    async (args) => {
      expect((await server.post(message(args))).text).toMatch(/^INVALID_ARGUMENTS/);
      expect([runs, ({} as any).admin]).toEqual([0, undefined]);
    },
  );

  test.each(['toString', '__proto__', 'constructor', 'missing'])(
    'a tool named %s is unknown',
    async (name) => {
      expect((await server.call(name)).error.code).toBe(-32602);
    },
  );

  test.each([
    ['https://elsewhere.example', 403],
    ['http://localhost.elsewhere.example', 403],
    ['null', 403],
    ['http://127.0.0.1:8080', 200],
  ])('Origin: %s gets %d', async (origin, status) => {
    expect((await server.call('echo', {}, { headers: { origin } })).status).toBe(status);
  });

  test('a notification gets 202, and a call without an id runs nothing', async () => {
    for (const method of ['notifications/initialized', 'tools/call']) {
      const answer = await server.post({ jsonrpc: '2.0', method, params: { name: 'echo' } });
      expect([answer.status, answer.raw, runs]).toEqual([202, '', 0]);
    }
  });

  test.each(['GET', 'DELETE'])('%s gets 405', async (method) => {
    const { status, headers } = await server.http('/mcp', { method });
    expect([status, headers.get('allow')]).toEqual([405, 'POST']);
  });

  test('an unknown method is 404 in 2026 and an error in 2025', async () => {
    expect(await server.rpc('ping', {}, { modern: true })).toMatchObject({
      status: 404,
      error: { code: -32601 },
    });
    expect(await server.rpc('nothing/here')).toMatchObject({ status: 200, error: { code: -32601 } });
  });

  test.each([
    [{ 'mcp-name': 'echo', 'mcp-param-region': 'eu' }],
    [{ 'mcp-method': 'tools/list', 'mcp-param-region': 'eu' }],
    [{ 'mcp-param-region': 'us' }],
    [{ 'mcp-param-region': '=?base64?ZXU?=' }],
    [{}],
  ])('headers of %j that disagree with the body are refused', async (headers) => {
    const answer = await server.call('regional', { region: 'eu' }, { modern: true, headers });
    expect([answer.status, answer.error.code, answer.body.id]).toEqual([400, -32020, 1]);
  });

  test.each([
    ['2026', true],
    ['2025', false],
  ])('when a %s client disconnects, the signal aborts: %s', async (_era, modern) => {
    server.logs.error.length = 0;
    waiting = undefined;
    const leaving = new AbortController();
    const sent = server.call('wait', {}, { modern, signal: leaving.signal }).catch(() => undefined);
    await until(() => waiting);
    leaving.abort();
    await sent;
    await sleep(400);
    expect(waiting!.aborted).toBe(modern);
    expect(server.logs.error).toEqual([]);
  });
});

describe.each(PLATFORMS)('limits and origins on %s', (platform) => {
  afterEach(closeApps);

  test('maxBodyBytes and allowedOrigins replace the defaults', async () => {
    const { call } = await startApp({
      platform,
      providers: [Tools],
      mcp: { maxBodyBytes: 200, allowedOrigins: ['https://app.example/'] },
    });
    const from = async (origin: string) => (await call('echo', {}, { headers: { origin } })).status;
    expect((await call('echo', { text: 'a'.repeat(200) })).status).toBe(413);
    expect(
      await Promise.all(['https://app.example', 'http://app.example', 'http://localhost'].map(from)),
    ).toEqual([200, 403, 403]);
  });
});
