import type { Gate } from '../auth/gate.js';
import type { Ledger } from '../idempotency/ledger.js';
import type { McpServerOptions } from '../mcp.options.js';
import type { NestApp } from '../nest/nest-app.js';
import type { Pipeline } from './pipeline.js';
import type { Answer } from '../protocol/answer.js';
import type { MirroredArgument } from '../protocol/mirrored-headers.js';
import type { JsonObject, ObjectSchema } from '../schema/model/types.js';
import type { Redactor } from '../redaction/redactor.js';
import type { ResultStreams } from '../results/streams.js';
import type { Quota } from '../store/quota.js';
import type { Aliases } from '../schema/portable/argument-aliases.js';
import type { Awaitable } from '../utils/values.js';
import type { ListGuards } from './list-guards.js';
import type { Invoker } from './invoker.js';
import type { RunningCalls } from './running-calls.js';

/** What the calls of one server share. */
export interface ServerRuntime {
  key: string;
  options: McpServerOptions;
  app: NestApp;
  gate: Gate;
  listGuards: ListGuards;
  running: RunningCalls;
  ledger: Ledger | undefined;
  quota: Quota | undefined;
  /** With no name revealed. */
  redactor: Redactor;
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
  readonly streams: ResultStreams;
  /** A header that the method has set on its response. */
  responseHeader(name: string): string | undefined;
  /** Those of a route's response that say where the next page, or what was created, can be found. */
  readonly pagingHeaders?: Record<string, string>;
  /** Removes the caller's bearer token from JSON text. */
  scrubJson(json: string): string;
}

/** A tool, resource, prompt or completion: one method of the app, and how its result is told. */
export interface Operation {
  kind: 'tool' | 'resource' | 'prompt' | 'completion';
  name: string;
  pipeline: Pipeline;
  invoker: Invoker;
  /** Set at boot where nothing shows that its guards keep strangers out, so that a call needs a user. */
  needsUser?: boolean;
  permissions: string[];
  timeoutMs: number;
  maxResultBytes: number;
  redactor: Redactor;
  /** Its entry in a list, as JSON text. */
  listing: string;
  outputSchema?: ObjectSchema;
  serializeOptions?: JsonObject;
  /** Present for a tool. */
  info?: { annotations: { readOnlyHint?: boolean } };
  mirrored?: MirroredArgument[];
  aliases?: Aliases;
  /** Whether it needs an idempotency key, and if so whether its own input declares that argument. */
  keyed?: { declared: boolean };
  session?: string | { fromInput: string };
  present(value: unknown, resultContext: ResultContext): Awaitable<Answer | Failure>;
  fail(failure: Failure, resultContext: ResultContext): Answer;
}

export const IDEMPOTENCY_KEY = 'idempotencyKey';
export const MAX_KEY_LENGTH = 255;
