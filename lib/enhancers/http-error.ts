import { STATUS_CODES } from 'node:http';
import { isRecord } from '../utils/values.js';

/** The message in an error's body, in the shapes that Nest, Fastify, RFC 9457 and common filters use. */
export function messageOf(body: unknown, depth = 0): string | undefined {
  if (typeof body === 'string') return body || undefined;
  if (depth > 3) return undefined;
  if (Array.isArray(body)) {
    return (
      body
        .slice(0, 20)
        .flatMap((item) => messageOf(item, depth + 1) ?? [])
        .join('; ') || undefined
    );
  }
  if (!isRecord(body)) return undefined;
  for (const field of ['message', 'detail', 'errors', 'error', 'title']) {
    const message = messageOf(body[field], depth + 1);
    if (message) return message;
    // Stop at a map of field errors: a later field would only give the status's name.
    if (isRecord(body[field]) || Array.isArray(body[field])) return undefined;
  }
  return undefined;
}

/** What filters add to every error, and what only the app's developers need. */
const BOILERPLATE = new Set([
  'statusCode',
  'timestamp',
  'path',
  'url',
  'method',
  'success',
  'instance',
  'stack',
]);

/** An error's message, followed by the JSON of any fields that add to it. */
export function describeError(body: unknown, status: number): string {
  const statusName = STATUS_CODES[status] ?? 'Refused';
  const message = messageOf(body);
  const isSaid = (value: unknown): boolean =>
    Array.isArray(value)
      ? value.every(isSaid)
      : value === null ||
        value === status ||
        value === statusName ||
        (typeof value === 'string' && `; ${message}; `.includes(`; ${value}; `));
  const fields =
    isRecord(body) &&
    Object.entries(body).filter(([name, value]) => !BOILERPLATE.has(name) && !isSaid(value));
  const details = fields ? fields.length > 0 && Object.fromEntries(fields) : !isSaid(body) && body;
  return [message, details && JSON.stringify(details)].filter(Boolean).join(' ') || statusName;
}

/** A 4xx of Fastify or of the `http-errors` package, which Nest answers with its own status and message. */
export function isClientError(error: unknown): error is Error & { statusCode: number } {
  const { statusCode, expose, name } = Object(error) as Record<string, unknown>;
  // Not any error with a `statusCode`: an API client's has another server's status, and perhaps its internals.
  const isForClient = expose === true || name === 'FastifyError';
  return isForClient && typeof statusCode === 'number' && statusCode >= 400 && statusCode < 500;
}
