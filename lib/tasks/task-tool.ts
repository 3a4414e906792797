import type { Tool } from '../registry/tool.js';
import { HOUR_MS } from '../utils/durations.js';

/** The server's `timeoutMs` is meant for a client that waits, so it only ever lengthens a task's. */
export const taskTimeoutOf = ({ task, timeoutMs }: Tool): number =>
  task?.timeoutMs === undefined ? Math.max(timeoutMs, HOUR_MS) : timeoutMs;

/** Whether a worker may run it again. Only an explicit `idempotentHint` counts, not one that a key or a verb implies. */
export const isRepeatable = ({ task, keyed }: Tool): boolean =>
  task?.annotations?.idempotentHint === true && !keyed;
