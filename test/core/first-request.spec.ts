// Each test needs a library that has not loaded the SDK yet, so it takes all modules anew.
let loads: number;
let isBroken: boolean;
let support: typeof import('../support/app.js');

jest.mock('@modelcontextprotocol/server', () => {
  loads++;
  if (isBroken) throw new Error('Cannot find module zod');
  return jest.requireActual('@modelcontextprotocol/server');
});

async function start(platform: 'express' | 'fastify', setup?: (app: any) => unknown) {
  jest.resetModules();
  [loads, isBroken] = [0, false];
  support = await import('../support/app.js');
  const { McpArg, McpTool } = await import('nestjs-mcp-tools');
  class Echo {
    @McpTool({ description: 'Echoes.' })
    echo(@McpArg('text') text: string) {
      return text;
    }
  }
  return support.startApp({ platform, providers: [Echo], mcp: { auth: false }, setup });
}

afterEach(() => support.closeApps());

describe.each(['express', 'fastify'] as const)('the first requests on %s', (platform) => {
  test('load the SDK, which the boot did not, and each gets its own answer', async () => {
    const { call } = await start(platform);
    expect(loads).toBe(0);
    const texts = ['a', 'b', 'c'.repeat(500_000)];
    const answers = await Promise.all(texts.map((text) => call('echo', { text }, { modern: true })));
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
    expect((await call('echo', { text: 'a' })).status).toBe(500);
    expect(logs.error.join()).toContain('Cannot find module zod');
  });
});
