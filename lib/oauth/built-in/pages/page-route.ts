import getRawBody from 'raw-body';
import type { McpRequest } from '../../../mcp-request.js';
import type { RawRequest } from '../../open-routes.js';
import type { Html } from './html.js';
import type { Message } from './layout.js';

export interface PageRequest {
  /** The platform's request, after the app's middleware. */
  request: McpRequest;
  raw: RawRequest;
  query: URLSearchParams;
}

export type PageAnswer = { headers?: Record<string, string | string[]> } & (
  { location: string } | { status: number; page: Html | string } | { status: number; message: Message }
);

export interface PageRoute {
  method: 'GET' | 'POST';
  /** The last segment of its path. */
  name: string;
  serve(request: PageRequest): PageAnswer | Promise<PageAnswer>;
}

const MAX_FORM_BYTES = 64 * 1024;

/** The text fields of a posted form, whether or not the app's parser has read it. An oversized one has none. */
export async function readForm({ request, raw }: PageRequest): Promise<URLSearchParams> {
  if (raw.readableEnded) {
    const form = new URLSearchParams();
    for (const [name, values] of Object.entries({ ...(request.body as object) })) {
      for (const value of [values].flat()) if (typeof value === 'string') form.append(name, value);
    }
    return form;
  }
  const text = await getRawBody(raw, { limit: MAX_FORM_BYTES, encoding: true }).catch(() => {
    // Discard the rest, so that the browser can finish sending and read the refusal.
    raw.resume();
    return '';
  });
  return new URLSearchParams(text);
}
