import { HttpStatus } from '@nestjs/common';
import { type AppSpec, startApp, type TestApp } from '../../support/app.js';

export type Answer = Awaited<ReturnType<TestApp['http']>>;

/** The names of the two tools that most tests serve: one with a route, and one without. */
export const KINDS = ['route', 'service'];

const TOOL_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENTS',
  403: 'PERMISSION_DENIED',
  500: 'INTERNAL_ERROR',
};

/** `OK`, or the code that a tool gives the failure. It reads a route's answer and a tool's alike. */
export function verdictOf({ status, result, error, text }: Answer): string {
  if (status >= 400) return TOOL_NAMES[status] ?? HttpStatus[status];
  if (error) return /lacks required scope/.test(error.message) ? 'PERMISSION_DENIED' : error.message;
  return result?.isError ? text.split(':')[0] : 'OK';
}

export const verdict = async (answer: Promise<Answer>) => verdictOf(await answer);

/** The message of the error that fails the boot, or `booted`. */
export const bootOf = (spec: AppSpec): Promise<string> =>
  startApp(spec).then(
    () => 'booted',
    (error: Error) => error.message,
  );

/** Answers from middleware, which on Fastify has only Node's response. */
export function refuse(response: any, status: number) {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ statusCode: status, message: 'Refused by middleware' }));
}
