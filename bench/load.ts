import assert from 'node:assert/strict';
import type { Request } from './requests.js';
import { CONNECTIONS, type Server } from './server.js';

export interface Figures {
  cpuMicros: number;
  rss: number;
  peakRss?: number;
  requests?: number;
  perSecond?: number;
  p99?: number;
  redisTrips?: number;
  redisMicros?: number;
}

export type Load = (seconds: number) => Promise<Figures>;

/** Checks the server's answer to `request`, and gives the function that then puts it under load. */
export async function checkedLoad(server: Server, request: Request): Promise<Load> {
  const { pool, booted, ask } = server;
  const { path, body } = request;
  const method = body ? 'POST' : 'GET';
  const headers = { ...request.headers, ...(request.signed && { authorization: `Bearer ${booted.token}` }) };

  const read = async () =>
    Buffer.from(await (await pool.request({ path, method, headers, body: body?.() })).body.arrayBuffer());
  const parse = (answer: Buffer): unknown => (request.isBinary ? answer : JSON.parse(String(answer)));
  const first = await read();
  if (request.next) return checkedLoad(server, request.next(parse(first)));
  const second = await read();
  try {
    request.check(parse(first), parse(second));
  } catch (cause) {
    throw new Error(
      `Wrong answer to ${String(body?.() ?? path).slice(0, 200)}: ${first.toString('utf8', 0, 500)}`,
      {
        cause,
      },
    );
  }

  // Only counts the bytes, so that the client stays cheaper than the fastest server.
  const send = () =>
    new Promise<number>((resolve, reject) => {
      let bytes = 0;
      pool.dispatch(
        { path, method, headers, body: body?.() },
        {
          onRequestStart() {},
          onResponseData: (_controller, chunk) => (bytes += chunk.length),
          onResponseEnd: () => resolve(bytes),
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  const checkedBytes = second.length;

  return async (seconds) => {
    const latencies: number[] = [];
    const before = await ask('usage');
    const start = performance.now();
    async function connection() {
      for (let sent = start; sent < start + seconds * 1000;) {
        assert.equal(await send(), checkedBytes, 'An answer under load differs from the checked one.');
        const now = performance.now();
        latencies.push(now - sent);
        sent = now;
      }
    }
    await Promise.all(Array.from({ length: CONNECTIONS }, connection));
    const elapsed = performance.now() - start;
    const after = await ask('usage');
    const count = latencies.length;
    return {
      cpuMicros: (after.cpuMicros - before.cpuMicros) / count,
      rss: after.rss,
      requests: count,
      perSecond: (count / elapsed) * 1000,
      p99: Float64Array.from(latencies).sort()[Math.floor(count * 0.99)],
      redisTrips: (after.redisTrips - before.redisTrips) / count,
      ...(after.redisMicros && { redisMicros: (after.redisMicros - before.redisMicros!) / count }),
    };
  };
}

/** V8 has optimised a server after some 6,000 requests, which a fast one answers well within its budget. */
const WARM_UP_REQUESTS_PER_SECOND = 2500;

/** The budget is the server's CPU time, so that a busy machine makes the warm-up longer and no weaker. */
export async function warmUp(load: Load, cpuSeconds: number): Promise<void> {
  let [spent, answered] = [0, 0];
  while (spent < cpuSeconds && answered < cpuSeconds * WARM_UP_REQUESTS_PER_SECOND) {
    const { cpuMicros, requests = 0 } = await load(Math.min(cpuSeconds, 0.25));
    spent += (cpuMicros * requests) / 1e6;
    answered += requests;
  }
}
