import type { Server } from 'node:http';
import type { HttpServer } from '@nestjs/common';
import { permissionsOfUser } from '../auth/caller.js';
import { authOptions, Gate } from '../auth/gate.js';
import type { OAuthGate } from '../auth/mcp-oauth.js';
import { explainAt } from '../utils/boot-error.js';
import type { ServerRuntime } from '../call/operation.js';
import type { RunningCalls } from '../call/running-calls.js';
import { buildCatalog } from '../registry/catalog.js';
import { DAY_MS } from '../utils/durations.js';
import { createLedger } from '../idempotency/ledger.js';
import { logUnexpected } from '../utils/logger.js';
import type { McpServerOptions } from '../mcp.options.js';
import type { NestApp } from '../nest/nest-app.js';
import { secretTest } from '../redaction/secrets.js';
import { McpServer } from './mcp-server.js';

export interface ServerHost {
  app: NestApp;
  running: RunningCalls;
  httpServer: Server | undefined;
  readsBodyOfGet: boolean;
}

export async function startOAuth(
  app: NestApp,
  httpAdapter: HttpServer,
  options: McpServerOptions,
): Promise<OAuthGate | undefined> {
  return authOptions(options).oauth?.start({
    httpAdapter,
    moduleRef: app.moduleRef,
    store: options.store,
    secret: options.secret,
    permissionsOf: async (user, request) => permissionsOfUser(options, user, request),
  });
}

export async function buildServer(
  host: ServerHost,
  key: string,
  options: McpServerOptions,
  oauth: OAuthGate | undefined,
): Promise<McpServer> {
  const { store, idempotency } = options;
  const onError = (error: unknown): void => void logUnexpected('The store of idempotency keys', error);
  const runtime: ServerRuntime & ServerHost = {
    ...host,
    key,
    options,
    gate: await explainAt('McpModule', () => Gate.create(host.app, options, oauth)),
    isSecret: secretTest(options.redact ?? [], []),
    ledger: store && createLedger(store, { ...idempotency, ttlMs: idempotency?.ttlMs ?? DAY_MS, onError }),
  };
  const catalog = await buildCatalog(runtime);
  return explainAt('McpModule', () => McpServer.create(runtime, catalog));
}
