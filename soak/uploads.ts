import assert from 'node:assert/strict';
import { once, setMaxListeners } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { HANG_MS, type Server } from './server.js';

const UPLOADS = 100;
const BODY = Buffer.alloc(4 * 1024 * 1024, ' ');
/** The 64 MiB for large uploads, and the sockets' buffers. */
const MAX_HELD_MIB = 90;

/** Strangers send all but the end of the largest body, and then nothing. Each must be timed out. */
export async function stallUploads(server: Server): Promise<string> {
  const before = await server.state();
  const headers = { 'content-type': 'application/json', 'content-length': BODY.length };
  const signal = AbortSignal.timeout(2 * HANG_MS);
  setMaxListeners(UPLOADS, signal);
  let open = UPLOADS;
  const statuses = Promise.all(
    Array.from({ length: UPLOADS }, async () => {
      const sent = request(server.url, { method: 'POST', headers, agent: false });
      sent.on('error', () => {}).write(BODY.subarray(10));
      const [response] = (await once(sent, 'response', { signal }).finally(() => open--)) as [
        IncomingMessage,
      ];
      return response.resume().statusCode;
    }),
  );
  statuses.catch(() => {});

  let heldMib = 0;
  while (open > 0) {
    heldMib = Math.max(heldMib, Math.round(((await server.state()).heap - before.heap) / 2 ** 20));
    await sleep(500);
  }
  assert.ok(heldMib <= MAX_HELD_MIB, `The server held ${heldMib} MiB of stalled uploads.`);
  assert.deepEqual(await statuses, Array<number>(UPLOADS).fill(408));
  return `${heldMib} MiB held at most`;
}
