import { startAudit } from '../call/audit.js';
import { Call } from '../call/call.js';
import { INTERNAL_ERROR } from '../call/failures.js';
import type { Operation, ServerRuntime } from '../call/operation.js';
import { startCall } from '../call/start-call.js';
import type { Catalog } from '../registry/catalog.js';
import type { Exchange } from '../http/exchange.js';
import { originTest } from '../http/origin.js';
import { logUnexpected } from '../utils/logger.js';
import {
  type Answer,
  ErrorCode,
  errorAnswer,
  members,
  quote,
  Refusal,
  refusalCode,
} from '../protocol/answer.js';
import { type Message, readMessage } from '../protocol/message.js';
import { mirrorMismatch } from '../protocol/mirrored-headers.js';
import { MODERN_REVISION } from '../protocol/revisions.js';
import { sdk } from '../protocol/sdk.js';
import { textScrubber } from '../redaction/scrub.js';
import type { Awaitable } from '../utils/values.js';
import { CALL_TARGETS, type CallTarget } from './call-target.js';
import { takeForwarded, withForwarded } from './forwarding.js';
import { serverInfoOf } from './handshake.js';
import { plainMethods } from './plain-methods.js';

const ACCEPTED: Answer = { outcome: 'OK', status: 202 };

/** One server: takes a parsed message to what answers it. */
export class McpServer {
  readonly allowsOrigin: (origin: string) => boolean;
  private serverMeta?: string;

  private constructor(
    readonly runtime: ServerRuntime,
    readonly catalog: Catalog,
    private readonly serverInfo: object,
    private readonly methods: Awaited<ReturnType<typeof plainMethods>>,
  ) {
    this.allowsOrigin = originTest(runtime.options.allowedOrigins);
  }

  static async create(runtime: ServerRuntime, catalog: Catalog): Promise<McpServer> {
    const serverInfo = serverInfoOf(runtime.options);
    return new McpServer(runtime, catalog, serverInfo, await plainMethods(runtime, catalog, serverInfo));
  }

  manifest(endpoint: string): Answer {
    return {
      outcome: 'OK',
      status: 200,
      body: { protocolVersion: MODERN_REVISION, serverInfo: this.serverInfo, endpoint },
    };
  }

  dispatch(exchange: Exchange): Awaitable<void> {
    const { request } = exchange;
    const message = readMessage(request.body, request.headers);
    if (message.modern)
      exchange.serverMeta = this.serverMeta ??= members({
        _meta: { [sdk().SERVER_INFO_META_KEY]: this.serverInfo },
      });
    const { forwardQueryParams } = this.runtime.options;
    const forwarded = forwardQueryParams && takeForwarded(request, forwardQueryParams);
    const target =
      message.id === undefined ? undefined : CALL_TARGETS.get(message.method)?.(this.catalog, message);
    // Known and unknown names alike, since nobody has been authenticated yet.
    if (target && this.runtime.running.closing)
      return this.refuseWhileClosing(exchange, target.operation ?? target);
    if (!target?.operation) return this.answerPlainly(exchange, message, target);

    const { operation } = target;
    const mismatch =
      message.modern && operation.mirrored
        ? mirrorMismatch(operation.mirrored, request.headers, target.args)
        : undefined;
    const args = forwarded ? withForwarded(operation, target.args, forwarded) : target.args;
    return startCall(new Call(this.runtime, operation, exchange, message, args, mismatch));
  }

  answerToFault(error: unknown, { bearerToken }: Exchange): Answer {
    if (error instanceof Refusal) return error.answer;
    const scrub = textScrubber(this.runtime.isSecret, bearerToken, undefined);
    const message = `Internal error. Reference: ${logUnexpected('A request to the MCP endpoint', error, scrub)}.`;
    return errorAnswer(500, { code: ErrorCode.internal, message }, INTERNAL_ERROR);
  }

  private refuseWhileClosing(exchange: Exchange, { kind, name }: Pick<Operation, 'kind' | 'name'>): void {
    const error = {
      code: refusalCode(503, exchange.modern),
      message: 'The server is shutting down. The call did not run.',
    };
    startAudit(this.runtime, exchange, kind, name, {})?.(exchange.request, 'UNAVAILABLE');
    exchange.send({ ...errorAnswer(503, error), headers: { 'Retry-After': '1' } });
  }

  /** For all that runs no method of the app. Even that something does not exist is told only to who is admitted. */
  private async answerPlainly(
    exchange: Exchange,
    message: Message,
    missed?: CallTarget & { operation?: undefined },
  ): Promise<void> {
    const audit = missed && startAudit(this.runtime, exchange, missed.kind, missed.name, {});
    let answer: Answer;
    try {
      const caller = await this.runtime.gate.admit(exchange);
      const method = this.methods[message.modern ? 'modern' : 'legacy'].get(message.method);
      answer =
        message.id === undefined
          ? ACCEPTED
          : (missed?.answer ?? (await method?.(exchange, caller, message)) ?? unknownMethod(message));
    } catch (error) {
      answer = this.answerToFault(error, exchange);
    }
    audit?.(exchange.request, answer.outcome);
    exchange.send(answer);
  }
}

function unknownMethod({ method, modern }: Message): Answer {
  return errorAnswer(modern ? 404 : 200, {
    code: ErrorCode.methodNotFound,
    message: `Method not found: ${quote(method)}.`,
  });
}
