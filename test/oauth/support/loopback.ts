import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

const running: Server[] = [];

/** Listens on a free loopback port until `closeServers`, and gives the port. */
export async function listen(server: Server): Promise<number> {
  running.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function serve(listener: RequestListener): Promise<string> {
  return `http://127.0.0.1:${await listen(createServer(listener))}`;
}

export function closeServers(): void {
  for (const server of running.splice(0)) server.close().closeAllConnections();
}
