import type { IncomingHttpHeaders } from 'node:http';

/**
 * The platform's request, Express's or Fastify's, as far as this library reads it.
 *
 * @example
 * const auth = (request: McpRequest) => request.headers['x-api-key'] === key && { user: { id: 'ci' } };
 */
export interface McpRequest {
  headers: IncomingHttpHeaders;
  method?: string;
  url?: string;
  user?: Unchecked;
  body?: Unchecked;
  params?: Unchecked;
  query?: Unchecked;
}

/** A value of the app's own, such as its user, which the app may type as it likes. */
// oxlint-disable-next-line typescript/no-explicit-any
export type Unchecked = any;
