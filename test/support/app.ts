import { type INestApplication, type ModuleMetadata, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { McpModule, type McpModuleOptions } from 'nestjs-mcp-tools';

export const PLATFORMS = ['express', 'fastify'] as const;
export const MODERN = '2026-07-28';

export interface AppSpec extends ModuleMetadata {
  platform?: (typeof PLATFORMS)[number];
  /** `false` where `imports` brings the McpModule. */
  mcp?: McpModuleOptions | false;
  configure?: (consumer: any) => void;
  setup?: (app: any) => unknown;
  path?: string;
}

export interface Sending {
  headers?: Record<string, string>;
  path?: string;
  modern?: boolean;
  meta?: object;
  params?: object;
  signal?: AbortSignal;
}

const open = new Set<INestApplication>();

/** Call it from `afterEach` or `afterAll`. */
export async function closeApps() {
  for (const app of open) {
    app.getHttpServer().closeAllConnections();
    await app.close();
  }
  open.clear();
}

async function read(response: Response) {
  const raw = await response.text();
  const isStream = response.headers.get('content-type')?.includes('event-stream');
  const events = isStream ? [...raw.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data)) : [];
  const isJson = response.headers.get('content-type')?.includes('json');
  const body = isStream ? events.at(-1) : isJson && raw ? JSON.parse(raw) : undefined;
  return {
    status: response.status,
    headers: response.headers,
    raw,
    body,
    events,
    result: body?.result,
    error: body?.error,
    text: body?.result?.content?.[0]?.text as string,
    data: body?.result?.structuredContent,
  };
}

export function wire(origin: string, endpoint = '/mcp') {
  const http = async (path: string, init?: RequestInit) => read(await fetch(origin + path, init));
  const post = (body: unknown, { headers, path = endpoint, signal }: Sending = {}) =>
    http(path, {
      method: 'POST',
      signal,
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
      body: typeof body === 'string' || body instanceof Uint8Array ? (body as string) : JSON.stringify(body),
    });
  const rpc = (method: string, params: any = {}, sending: Sending = {}) => {
    const name = params.name ?? params.uri;
    const envelope = {
      'io.modelcontextprotocol/protocolVersion': MODERN,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const _meta = sending.modern ? { ...envelope, ...sending.meta } : sending.meta;
    const mirrored = {
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    };
    const headers = { ...(sending.modern && mirrored), ...sending.headers };
    return post(
      { jsonrpc: '2.0', id: 1, method, params: { ...params, ...sending.params, _meta } },
      { ...sending, headers },
    );
  };
  const call = (name: string, args?: unknown, sending?: Sending) =>
    rpc('tools/call', { name, arguments: args }, sending);
  const tools = async (sending?: Sending) => (await rpc('tools/list', {}, sending)).result.tools as any[];
  const toolNames = async (sending?: Sending) => (await tools(sending)).map(({ name }) => name);
  return { origin, url: origin + endpoint, http, post, rpc, call, tools, toolNames };
}

/** Starts a real app on a free loopback port, and records what it logs. */
export async function startApp({
  platform = 'express',
  mcp = {},
  configure,
  setup,
  path,
  ...metadata
}: AppSpec) {
  @Module({ ...metadata, imports: [...(metadata.imports ?? []), ...(mcp ? [McpModule.forRoot(mcp)] : [])] })
  class AppModule {
    configure(consumer: unknown) {
      configure?.(consumer);
    }
  }
  const logs = { log: [] as string[], warn: [] as string[], error: [] as string[], debug: [] as string[] };
  const record =
    (level: keyof typeof logs) =>
    (...parts: unknown[]) =>
      logs[level].push(parts.map(String).join(' '));
  const logger = { log: record('log'), warn: record('warn'), error: record('error'), debug: record('debug') };
  const adapter = platform === 'fastify' ? new FastifyAdapter() : new ExpressAdapter();
  const app = await NestFactory.create(AppModule, adapter, { logger, abortOnError: false });
  await setup?.(app);
  await app.listen(0, '127.0.0.1');
  open.add(app);
  return { app, logs, ...wire(await app.getUrl(), path) };
}

export type TestApp = Awaited<ReturnType<typeof startApp>>;

export const bearer = (token: string): Sending => ({ headers: { authorization: `Bearer ${token}` } });
export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export async function until(condition: () => unknown) {
  for (let waited = 0; !condition(); waited += 5) {
    if (waited > 10_000) throw new Error(`Never came true: ${String(condition)}`);
    await sleep(5);
  }
}
