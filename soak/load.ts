import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import type { Setting } from './app.js';
import { clientOf, read, says } from './client.js';
import { MIX } from './mix.js';
import { CONNECTIONS, HANG_MS, startServer } from './server.js';

const CALLERS = 10_000;
const STAGES = 10;
/** By then the hot code is compiled, and its share of the heap is taken. */
const WARM_STAGES = 3;
const MAX_GROWTH_MIB = 2;
const SLOWEST_CALL_MS = 10;
const KINDS = MIX.flatMap((kind) => Array.from({ length: Math.round(kind.share * 10) }, () => kind));

/** Sends the mix, checking every answer, and holds the heap after collection to what it was once warm. */
export async function holdUnderLoad(platform: Setting['platform'], calls: number): Promise<void> {
  const server = await startServer({ platform, maxKeys: 8 * CALLERS, keyTtlMs: 1000, maxResultChars: 1000 });
  const callers = Array.from({ length: CALLERS }, (_, index) => {
    const caller = `caller-${index}`;
    const isManager = index % 2 === 0;
    return { caller, isManager, token: server.tokenOf(caller, isManager ? ['notes:manage'] : []) };
  });
  const started = Date.now();
  const deadline = started + STAGES * HANG_MS + calls * SLOWEST_CALL_MS;
  let sent = 0;
  let audited = 0;

  async function connection(until: number): Promise<void> {
    while (sent < until) {
      assert.ok(Date.now() < deadline, `Out of time after ${sent} calls.`);
      const note = `turn-${sent}`;
      const { token, ...who } = callers[sent++ % CALLERS]!;
      const dice = createHash('sha256').update(note).digest();
      const kind = KINDS[dice.readUInt32BE() % KINDS.length]!;
      const modern = kind.modernOnly ?? dice[4]! % 2 === 0;
      audited += kind.audits ?? 1;
      const url = server.url + (kind.query ?? '');
      const client = clientOf({ ...server, url }, kind.badToken ? 'not-a-token' : token, note, modern);
      await kind.run({ ...who, client, note }).catch((cause: unknown) => {
        throw new Error(`${platform}, ${note}, ${modern ? 2026 : 2025}: ${kind.name}`, { cause });
      });
    }
  }

  // Opened before the load, under which the last would wait long to be accepted.
  const opener = clientOf(server, '', 'opening', false);
  await Promise.all(Array.from({ length: CONNECTIONS }, async () => read(await opener.post(''))));

  // The server counts each caller's share of the store, for up to 20,000 callers. New counts would look like a leak.
  const newcomers = callers.values();
  async function storeOnce(): Promise<void> {
    for (const { token } of newcomers) {
      audited++;
      says(
        await clientOf(server, token, 'first', false).call('keyed', { idempotencyKey: 'first' }),
        /^200 {"caller"/,
      );
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, storeOnce));

  const heaps: number[] = [];
  for (let stage = 1; stage <= STAGES; stage++) {
    await Promise.all(Array.from({ length: CONNECTIONS }, () => connection((calls * stage) / STAGES)));
    const { heap, meanConnections } = await server.settled(audited);
    heaps.push(heap / 2 ** 20);
    const seconds = Math.round((Date.now() - started) / 1000);
    console.log(
      `${platform}: ${sent} calls answered rightly in ${seconds} s, over ${meanConnections} connections, heap ${heaps.at(-1)!.toFixed(2)} MiB`,
    );
  }
  server.stop();
  const growth = heaps.at(-1)! - heaps[WARM_STAGES - 1]!;
  assert.ok(growth <= MAX_GROWTH_MIB, `${platform}: the heap grew by ${growth.toFixed(2)} MiB.`);
}
