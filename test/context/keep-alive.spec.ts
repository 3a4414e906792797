import { Controller, Get } from '@nestjs/common';
import { McpContext, McpCtx, McpTool } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, type Sending, startApp, type TestApp } from '../support/app.js';

/** Lets a call's clock run for 35 seconds. */
async function work(context: McpContext, halfway = () => {}) {
  // The call's timer starts in the next turn of the event loop.
  await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
  jest.advanceTimersByTime(25_000);
  halfway();
  jest.advanceTimersByTime(10_000);
  return { aborted: context.signal.aborted };
}

@Controller()
class Reports {
  @Get('report')
  @McpTool({ description: 'Takes long.' })
  route(@McpCtx() context: McpContext) {
    return work(context);
  }

  @McpTool({ description: 'Takes long.' })
  method(@McpCtx() context: McpContext) {
    return work(context, () => context.reportProgress({ progress: 0.5, total: 1, message: 'Half' }));
  }

  @McpTool({ description: 'Takes too long.', timeoutMs: 22_000 })
  late(@McpCtx() context: McpContext) {
    return work(context);
  }
}

afterAll(closeApps);

describe.each(PLATFORMS)('a long, quiet call on %s', (platform) => {
  let app: TestApp;
  const call = (name: string, sending?: Sending) => app.call(name, {}, sending);
  const asking = { meta: { progressToken: 'p' } };
  const progressIn = ({ events }: any) => events.slice(0, -1).map(({ params }: any) => params);

  beforeAll(
    async () => void (app = await startApp({ platform, controllers: [Reports], mcp: { auth: false } })),
  );
  beforeEach(() => {
    const doNotFake: any = [
      'setImmediate',
      'clearImmediate',
      'nextTick',
      'queueMicrotask',
      'performance',
      'Date',
    ];
    jest.useFakeTimers({ doNotFake });
  });
  afterEach(() => jest.useRealTimers());

  it.each(['route', 'method'])(
    'keeps the stream of a %s alive, with no progress unless asked',
    async (name) => {
      const { raw, events, data } = await call(name);
      expect(raw.match(/^:$/gm)!.length).toBeGreaterThanOrEqual(3);
      expect([events.length, data]).toEqual([1, { aborted: false }]);
    },
  );

  it("sends rising progress, which never hides the method's own", async () => {
    const sent = progressIn(await call('method', { ...asking, modern: true }));
    expect(sent.map(({ message }: any) => message)).toEqual([undefined, undefined, 'Half', 'Half']);
    expect(sent.slice(1).every(({ progress }: any, at: number) => progress > sent[at].progress)).toBe(true);
  });

  it('answers in plain JSON a client that takes no stream', async () => {
    const { headers, data } = await call('route', { ...asking, headers: { accept: 'application/json' } });
    expect([headers.get('content-type'), data]).toEqual([
      expect.stringContaining('json'),
      { aborted: false },
    ]);
  });

  it('still times out', async () => {
    const answer = await call('late', asking);
    expect([progressIn(answer).length, answer.text]).toEqual([2, expect.stringMatching(/^TIMEOUT/)]);
  });
});
