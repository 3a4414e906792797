import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client, type ClientOptions, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { INestApplication } from '@nestjs/common';
import { McpService } from './mcp.service.js';
import { cached } from './utils/values.js';

/**
 * What `createMcpTestClient` takes.
 *
 * @example
 * await createMcpTestClient(app, { server: 'billing', headers: { authorization: `Bearer ${token}` } });
 */
export interface McpTestClientOptions {
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** The key of one of the module's `servers`. */
  server?: string;
  /** In place of the module's own path, such as to add a query. */
  path?: string;
  /** For the official client: `{ capabilities: { elicitation: {} } }`. It speaks 2026-07-28 unless told otherwise. */
  client?: ClientOptions;
}

/** Several clients may be asked for at once, and an app listens only once. */
const starts = new WeakMap<INestApplication, Promise<unknown>>();

/**
 * Connects the official client to an app. An app that is not listening yet is started on a free loopback port,
 * and `app.close()` ends both.
 *
 * @example
 * const client = await createMcpTestClient(app, { headers: { authorization: `Bearer ${token}` } });
 * const result = await client.callTool({ name: 'search_cars', arguments: { brand: 'Volvo' } });
 */
export async function createMcpTestClient(
  app: INestApplication,
  options: McpTestClientOptions = {},
): Promise<Client> {
  const { headers, server, path = app.get(McpService).path } = options;
  if (path.includes(':server') && !server)
    throw new Error('This app has several MCP servers. Say which with `server`.');
  const http = app.getHttpServer() as Server;
  if (!http.listening) await cached(starts, app, () => app.listen(0, '127.0.0.1'));
  const { address, family, port } = http.address() as AddressInfo;
  const host =
    address === '::' || address === '0.0.0.0' ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address;
  const url = new URL(path.replace(':server', server ?? ''), `http://${host}:${port}`);
  const client = new Client(
    { name: 'nestjs-mcp-tools-testing', version: '1.0.0' },
    { versionNegotiation: { mode: 'auto' }, ...options.client },
  );
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  return client;
}
