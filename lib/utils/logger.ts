import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { Logger } from '@nestjs/common';

export const logger = new Logger('McpModule');

/** Logs an unexpected error under a random reference, and returns that reference for the caller's error message. */
export function logUnexpected(place: string, error: unknown, scrub = (text: string): string => text): string {
  const reference = randomUUID();
  // Only these two are logged: an HTTP client's error also has the request, with its credentials.
  const { message, stack } = Object(error) as Partial<Error>;
  const summary = typeof message === 'string' ? message : inspect(error, { depth: 0 });
  logger.error(
    `${place} failed (reference ${reference}): ${JSON.stringify(scrub(summary))}`,
    stack && scrub(stack),
  );
  return reference;
}
