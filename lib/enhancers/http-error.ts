import { isRecord } from '../utils/values.js';

/** The sentence in an error's body, in the shapes that Nest, Fastify, RFC 9457 and common filters give it. */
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
    // An object that maps fields to their faults says more than the status's name after it would.
    if (isRecord(body[field]) || Array.isArray(body[field])) return undefined;
  }
  return undefined;
}
