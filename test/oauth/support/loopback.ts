import { execFileSync } from 'node:child_process';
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

/** A key and a certificate for localhost. */
export function selfSignedPem(): Buffer {
  const flags =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  return execFileSync('openssl', flags.split(' '), { stdio: 'pipe' });
}
