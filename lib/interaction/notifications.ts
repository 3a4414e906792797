import type { LoggingLevel } from '@modelcontextprotocol/server';
import { sdk } from '../protocol/sdk.js';
import type { Call } from '../call/call.js';
import { plainData } from '../results/plain-data.js';

const LEVELS: unknown[] = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

const notification = (method: string, params: string): string =>
  `{"jsonrpc":"2.0","method":"notifications/${method}","params":${params}}`;

// Before the guards have passed, a stream would take the 401 away from a refusal.
const mayNotify = (call: Call): boolean => call.stage !== 'waiting' && !call.isOver;

export function progressReporter(
  call: Call,
): (update: { progress: number; total?: number; message?: string }) => void {
  const { progressToken } = call.message.meta;
  let reached = -Infinity;
  return ({ progress, total, message }) => {
    // The specification wants each value to be greater than the last.
    if (progressToken === undefined || !mayNotify(call) || !Number.isFinite(progress) || progress <= reached)
      return;
    reached = progress;
    const params = {
      progressToken,
      progress,
      total: Number.isFinite(total) ? total : undefined,
      message: message && call.scrubText(message),
    };
    call.channel.stream()?.progress(notification('progress', JSON.stringify(params)));
  };
}

/** A 2025 client's `logging/setLevel` cannot be remembered without a session, so it gets `info` and above. */
export function sendLog(call: Call, level: LoggingLevel, data: unknown): void {
  const lowest = LEVELS.indexOf(call.modern ? call.message.meta[sdk().LOG_LEVEL_META_KEY] : 'info');
  if (lowest < 0 || LEVELS.indexOf(level) < lowest || !mayNotify(call)) return;
  if (!call.modern && !call.channel.request.headers.accept?.includes('text/event-stream')) return;
  const told =
    typeof data === 'string' ? call.scrubText(data) : plainData({ isSecret: call.operation.isSecret })(data);
  const params = call.scrubJson(JSON.stringify({ level, data: told ?? null }));
  call.channel.stream()?.log(notification('message', params));
}
