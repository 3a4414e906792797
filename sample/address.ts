import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

export const port = (): string => process.env.PORT ?? '3000';

/** Where clients and browsers reach the app. */
export const publicOrigin = (): string =>
  new URL(process.env.PUBLIC_URL ?? `http://127.0.0.1:${port()}`).origin;

/** OAuth needs the app's URL before it listens, so `PORT=0` is replaced by a free port first. */
export async function settlePort(): Promise<void> {
  if (port() !== '0') return;
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  process.env.PORT = String((probe.address() as AddressInfo).port);
  await once(probe.close(), 'close');
}
