import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, type IncomingMessage } from 'node:http';
import type { Setting } from './app.js';
import { clientOf } from './client.js';
import { HANG_MS, startServer } from './server.js';

const [STREAMS, STREAMS_PER_CALLER] = [10_000, 25];
const MAX_MB = 100;

const mb = (bytes: number) => Math.round(bytes / 1e6);

async function hear(stream: IncomingMessage, method: RegExp): Promise<void> {
  const [chunk] = (await once(stream, 'data', { signal: AbortSignal.timeout(4 * HANG_MS) })) as [Buffer];
  if (chunk.toString() === ':\n\n') return hear(stream, method);
  assert.match(chunk.toString(), method);
}

/** Opens idle `subscriptions/listen` streams, tells them all of one change, and closes them. */
export async function holdListeners(platform: Setting['platform']): Promise<void> {
  const server = await startServer({ platform, maxKeys: 1, keyTtlMs: 1 });
  const unlimited = { ...server, agent: new Agent() };
  async function open(count: number): Promise<IncomingMessage[]> {
    const streams: IncomingMessage[] = [];
    while (streams.length < count) {
      const client = clientOf(
        unlimited,
        server.tokenOf(`listener-${count}-${streams.length}`, []),
        'listen',
        true,
      );
      const openOne = async () => {
        const stream = await client.open('subscriptions/listen', {
          notifications: { toolsListChanged: true },
        });
        await hear(
          stream.on('error', () => {}),
          /acknowledged/,
        );
        streams.push(stream);
      };
      await Promise.all(Array.from({ length: STREAMS_PER_CALLER }, openOne));
    }
    return streams;
  }

  // So that compiled code and the heap's young generation are not counted as the streams'.
  for (const stream of await open(STREAMS / 10)) stream.destroy();
  const before = await server.state();
  const streams = await open(STREAMS);
  const idle = await server.state();
  const [heap, resident] = [mb(idle.heap - before.heap), mb(idle.rss - before.rss)];
  console.log(
    `${platform}: ${STREAMS} idle listeners hold ${heap} MB of heap, and add ${resident} MB of RSS`,
  );

  const heard = Promise.all(streams.map((stream) => hear(stream, /tools\/list_changed/)));
  server.notifyToolsChanged();
  await heard;
  const cpuMs = Math.round((await server.state()).cpuMs - idle.cpuMsAfterCollection);
  console.log(`${platform}: one change reached them all, each checked again, in ${cpuMs} ms of CPU`);

  for (const stream of streams) stream.destroy();
  while ((await server.state()).connections > 0);
  // Node frees a closed socket's native parts in a later turn.
  const after = await server.state();
  server.stop();
  assert.ok(heap < MAX_MB, `The listeners hold ${heap} MB.`);
  assert.ok(
    mb(after.heap - before.heap) < 5,
    `${mb(after.heap - before.heap)} MB stay after they have left.`,
  );
}
