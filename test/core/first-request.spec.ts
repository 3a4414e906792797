// Each test needs a library that has not loaded the SDK yet, so it takes all modules anew.
let loads: number;
let isBroken: boolean;
let support: typeof import('../support/app.js');

jest.mock('@modelcontextprotocol/server', () => {
  loads++;
  if (isBroken) throw new Error('Cannot find module zod');
  return jest.requireActual('@modelcontextprotocol/server');
});

const CAN_BE_ASKED = { modern: true, meta: { 'io.modelcontextprotocol/clientCapabilities': { roots: {} } } };

async function start(platform: 'express' | 'fastify', setup?: (app: any) => unknown) {
  jest.resetModules();
  [loads, isBroken] = [0, false];
  support = await import('../support/app.js');
  const { McpArg, McpCtx, McpResult, McpTool } = await import('nestjs-mcp-tools');
  class Echo {
    @McpTool({ description: 'Echoes.' })
    echo(@McpArg('text') text: string) {
      return text;
    }
    @McpTool({ description: 'Asks.' })
    ask(@McpCtx() context: any) {
      return context.listRoots();
    }
    @McpTool({ description: 'Gives blocks.' })
    blocks() {
      return new McpResult({ content: [{ type: 'text', text: 'block' }] });
    }
  }
  return support.startApp({ platform, providers: [Echo], mcp: { auth: false }, setup });
}

afterEach(() => support.closeApps());

describe.each(['express', 'fastify'] as const)('the first requests on %s', (platform) => {
  test('load no SDK for an ordinary handshake, list and call', async () => {
    const { rpc, post, call, toolNames } = await start(platform);
    expect((await rpc('initialize', { protocolVersion: '2025-11-25' })).result.protocolVersion).toBe(
      '2025-11-25',
    );
    expect((await post({ jsonrpc: '2.0', method: 'notifications/initialized' })).status).toBe(202);
    expect(await toolNames()).toContain('echo');
    expect((await call('echo', { text: 'a' }, { modern: true })).text).toBe('a');
    expect((await call('ask', {}, { modern: true })).error.code).toBe(-32021);
    expect(loads).toBe(0);
    expect((await call('blocks')).text).toBe('block');
  });

  test('load the SDK for any other, and each gets its own answer', async () => {
    const { call } = await start(platform);
    const texts = ['a', 'b', 'c'.repeat(500_000)];
    const answers = await Promise.all(texts.map((text) => call('echo', { text }, CAN_BE_ASKED)));
    expect([answers.map(({ text }) => text), loads]).toEqual([texts, 1]);
  });

  test('keep their body where the app listens to the stream too', async () => {
    let counted = 0;
    const count = (request: any) => request.on('data', (chunk: Buffer) => (counted += chunk.length));
    const { call } = await start(platform, (app) => app.getHttpServer().prependListener('request', count));
    expect((await call('echo', { text: 'a' })).text).toBe('a');
    expect(counted).toBeGreaterThan(0);
  });

  test('have their origin checked, a GET too', async () => {
    const { http } = await start(platform);
    expect((await http('/mcp', { headers: { origin: 'https://elsewhere.example' } })).status).toBe(403);
  });

  test('are answered and logged where the SDK cannot be loaded', async () => {
    const { call, logs } = await start(platform);
    isBroken = true;
    expect((await call('echo', { text: 'a' }, CAN_BE_ASKED)).status).toBe(500);
    expect(logs.error.join()).toContain('Cannot find module zod');
  });
});
