import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as Client2025 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as Transport2025 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const info = { name: 'test', version: '1.0.0' };

export async function client2026(url: string, headers = {}, options = {}): Promise<any> {
  const client = new Client(info, { versionNegotiation: { mode: { pin: '2026-07-28' } }, ...options });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  return client;
}

export async function client2025(url: string, headers = {}, options = {}): Promise<any> {
  const client = new Client2025(info, options);
  await client.connect(new Transport2025(new URL(url), { requestInit: { headers } }));
  return client;
}

export const CLIENTS = [
  ['2026', client2026],
  ['2025', client2025],
] as const;
