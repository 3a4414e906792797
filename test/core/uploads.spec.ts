import { once } from 'node:events';
import { type ClientRequest, type IncomingMessage, request } from 'node:http';
import { closeApps, PLATFORMS, sleep, startApp, type TestApp, until } from '../support/app.js';

const MIB = 1024 * 1024;
const ping = (bytes: number) =>
  Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }).padEnd(bytes));
const LARGEST = ping(4 * MIB);

// The test moves the clock of the uploads. All other timers are real.
beforeAll(() => {
  const real = ['Date', 'hrtime', 'nextTick', 'performance', 'queueMicrotask'] as const;
  jest.useFakeTimers({
    doNotFake: [...real, 'setImmediate', 'clearImmediate', 'setTimeout', 'clearTimeout'],
  });
});
afterAll(() => jest.useRealTimers());
afterEach(closeApps);

describe.each(PLATFORMS)('an upload on %s', (platform) => {
  let app: TestApp;
  let received: IncomingMessage[];
  beforeEach(async () => {
    app = await startApp({ platform });
    await app.rpc('ping');
    received = [];
    app.app.getHttpServer().on('request', (incoming: IncomingMessage) => received.push(incoming));
  });

  /** Sends all of a body but its last `missing` bytes. */
  function begin(body: Buffer, missing: number) {
    const headers = { 'content-type': 'application/json', 'content-length': body.length };
    const sent: ClientRequest & { answer?: IncomingMessage } = request(app.url, { method: 'POST', headers });
    sent.on('error', () => {}).on('response', (answer) => (sent.answer = answer.resume()));
    sent.write(body.subarray(0, body.length - missing));
    return sent;
  }
  const having = (bytes: number) => received.filter(({ socket }) => socket.bytesRead >= bytes).length;

  it('that goes silent is answered 408, and its connection is closed', async () => {
    const sent = begin(ping(1000), 10);
    await until(() => having(990));
    const closed = once(received[0]!.socket, 'close');
    jest.advanceTimersByTime(11_000);
    await until(() => sent.answer);
    expect([sent.answer!.statusCode, sent.answer!.headers.connection]).toEqual([408, 'close']);
    await closed;
  });

  it('that is slow but steady is served', async () => {
    const sent = begin(ping(1000), 5);
    await until(() => having(995));
    const { socket } = received[0]!;
    for (let left = 5; left > 0; left--) {
      const before = socket.bytesRead;
      jest.advanceTimersByTime(8_000);
      sent.write(' ');
      await until(() => socket.bytesRead > before);
    }
    await until(() => sent.answer);
    expect(sent.answer!.statusCode).toBe(200);
  });

  it('waits while stalled ones have the memory, and then takes their place', async () => {
    const stalled = Array.from({ length: 16 }, () => begin(LARGEST, 10));
    await until(() => having(LARGEST.length - 10) === 16);
    const whole = begin(LARGEST, 0);
    await until(() => received[16]?.isPaused());
    expect((await app.rpc('ping')).status).toBe(200);
    await sleep(50);
    expect(received[16]!.socket.bytesRead).toBeLessThan(MIB);

    jest.advanceTimersByTime(3_000);
    await until(() => whole.answer && stalled.some(({ answer }) => answer?.statusCode === 408));
    expect(whole.answer!.statusCode).toBe(200);
  });

  it('is served among more large ones than fit at once', async () => {
    const all = Array.from({ length: 24 }, () => begin(LARGEST, 0));
    await until(() => all.every(({ answer }) => answer));
    expect(all.map(({ answer }) => answer!.statusCode)).toEqual(Array(24).fill(200));
  });
});
