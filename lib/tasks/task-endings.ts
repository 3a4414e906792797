import { CANCELLED } from '../call/call.js';
import type { Answer } from '../protocol/answer.js';
import { toolFailure } from '../results/tool-results.js';
import type { TaskEnd, TaskState } from './task-record.js';

const failure = (code: string, message: string, stage: TaskEnd['stage']): TaskEnd => ({
  answer: toolFailure({ code, message, status: 500 }),
  stage,
});

export const notRun = (code: string, reason: string): TaskEnd =>
  failure(code, `${reason} The tool did not run.`, 'waiting');

export const CANCELLED_IN_QUEUE = notRun(CANCELLED.code, CANCELLED.message);

export const OUTCOME_UNKNOWN = failure(
  'OUTCOME_UNKNOWN',
  'The task left no answer and may have taken effect. Check whether it did, or ask the user, before you try again.',
  'running',
);

export const NO_ROOM_FOR_RESULT = failure(
  'RESULT_TOO_LARGE',
  'The tool did run, but there is no room to keep its result (see the storeLimits option of the server).',
  'returned',
);

/** A refusal of the HTTP request, such as a 401, has no JSON-RPC form. It always comes before the method. */
export function endOfCall(answer: Answer, stage: TaskEnd['stage']): TaskEnd {
  if (answer.result !== undefined || answer.error) return { answer, stage };
  return notRun(answer.outcome, "The app refused the task's request.");
}

export function ended({ createdAt, expiresAt }: TaskState, end: TaskEnd): TaskState {
  return { createdAt, updatedAt: Date.now(), expiresAt, end };
}
