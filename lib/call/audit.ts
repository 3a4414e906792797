import { callerIdOf } from '../auth/caller.js';
import type { Channel } from '../http/channel.js';
import { logger, logUnexpected } from '../utils/logger.js';
import type { McpRequest } from '../mcp-request.js';
import type { McpCallEvent } from '../mcp.options.js';
import { quote } from '../protocol/answer.js';
import { redactSecrets } from '../redaction/secrets.js';
import type { JsonObject } from '../schema/model/types.js';
import { withoutToken } from '../redaction/scrub.js';
import type { Operation, ServerRuntime } from './operation.js';

/** Takes note of how a call ended. It never throws. */
export type Audit = (request: McpRequest, outcome: string, replayed?: boolean) => void;

function withoutTokenIn<T>(value: T, token: string | undefined): T {
  if (!token) return value;
  const json = JSON.stringify(value);
  const cleared = withoutToken(json, token);
  return cleared === json ? value : (JSON.parse(cleared) as T);
}

function callerOf({ options }: ServerRuntime, request: McpRequest): string | undefined {
  try {
    return callerIdOf(options, request);
  } catch (error) {
    logUnexpected('callerIdOf', error);
    return undefined;
  }
}

/** Starts the record of a call, where `onCall` or `debug` wants one. The arguments are copied before anything runs. */
export function startAudit(
  server: ServerRuntime,
  channel: Channel,
  kind: Operation['kind'],
  name: string,
  sent: JsonObject,
): Audit | undefined {
  const { onCall, debug } = server.options;
  if (!onCall && !debug) return undefined;
  const startedAt = performance.now();
  const token = channel.bearerToken;
  const args = onCall ? withoutTokenIn(redactSecrets(sent, server.isSecret) as JsonObject, token) : {};

  const report = async (request: McpRequest, outcome: string, replayed: boolean): Promise<void> => {
    const id = callerOf(server, request);
    const event: McpCallEvent = {
      source: 'mcp',
      server: server.key,
      tool: withoutTokenIn(name, token),
      ...(kind !== 'tool' && { kind }),
      callerId: id && withoutTokenIn(id, token),
      outcome,
      durationMs: performance.now() - startedAt,
      replayed,
      arguments: args,
    };
    if (debug) {
      const caller = event.callerId === undefined ? 'anonymous' : quote(event.callerId);
      const ending = `${quote(outcome).slice(1, -1)}${replayed ? ' (replayed)' : ''}`;
      logger.log(
        `Called ${kind} ${quote(event.tool)} as ${caller}: ${ending} in ${event.durationMs.toFixed(1)} ms`,
      );
    }
    await onCall?.(event);
  };
  return (request, outcome, replayed = false) =>
    void report(request, outcome, replayed).catch((error: unknown) => logUnexpected('onCall', error));
}
