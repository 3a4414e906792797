import type { Server } from 'node:http';
import type { Gate } from '../auth/gate.js';
import type { Ledger } from '../idempotency/ledger.js';
import type { McpContext } from '../mcp-context.js';
import type { McpServerOptions } from '../mcp.options.js';
import type { NestApp } from '../nest/nest-app.js';
import type { Pipeline } from '../invokers/pipeline.js';
import type { Answer } from '../protocol/answer.js';
import type { MirroredArgument } from '../protocol/mirrored-headers.js';
import type { JsonObject, ObjectSchema, SecretTest } from '../schema/model/types.js';
import type { Awaitable } from '../utils/values.js';
import type { RunningCalls } from './running-calls.js';

/** What the calls of one server share. */
export interface ServerRuntime {
  key: string;
  options: McpServerOptions;
  app: NestApp;
  gate: Gate;
  running: RunningCalls;
  httpServer: Server | undefined;
  ledger: Ledger | undefined;
  /** With no name revealed. */
  isSecret: SecretTest;
}

/** Why a call gave no result, in words that the caller may read. */
export interface Failure {
  code: string;
  message: string;
  /** The HTTP status that a route would have answered with. */
  status: number;
}

/** What presenting a result needs to know of its call. */
export interface ResultContext {
  readonly modern: boolean;
  readonly params: JsonObject;
  /** Removes the caller's bearer token from JSON text. */
  scrubJson(json: string): string;
}

/** A tool, resource, prompt or completion: one method of the app, and how its result is told. */
export interface Operation {
  kind: 'tool' | 'resource' | 'prompt' | 'completion';
  name: string;
  pipeline: Pipeline;
  permissions: string[];
  timeoutMs: number;
  isSecret: SecretTest;
  /** Its entry in a list, as JSON text. */
  listing: string;
  outputSchema?: ObjectSchema;
  serializeOptions?: JsonObject;
  mirrored?: MirroredArgument[];
  /** Whether it needs an idempotency key, and if so whether its own input declares that argument. */
  keyed?: { declared: boolean };
  session?: string | { fromInput: string };
  /** Runs in place of the interceptors, the validation and the method, once the guards have passed. */
  instead?: (host: () => Awaitable<object>, context: McpContext) => unknown;
  present(value: unknown, resultContext: ResultContext): Awaitable<Answer | Failure>;
  fail(failure: Failure, resultContext: ResultContext): Answer;
}

export const IDEMPOTENCY_KEY = 'idempotencyKey';
export const MAX_KEY_LENGTH = 255;
