import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { type Call, CallIsOver } from '../../call/call.js';
import type { Recording } from '../../http/recording.js';
import { UNKNOWN_TYPE } from '../../results/content.js';
import { ResultTooLarge } from '../../schema/output/projection.js';
import { cached, isRecord, isScalar, parseJsonOrKeep } from '../../utils/values.js';
import type { Route } from './route.js';

/** What Express's response and Fastify's reply share, and the method of each that renders a template. */
interface PlatformResponse {
  header(name: string, value: string): unknown;
  getHeader(name: string): unknown;
  getHeaders(): OutgoingHttpHeaders;
  render?(template: string, values: unknown): unknown;
  view(template: string, values: unknown): unknown;
}

const PAGING_HEADER =
  /^(link|location|content-(range|location)|x-(count|limit))$|\b(total|totalcount|pages?|pagination|paging|cursor|offset|continuation|has-(more|next))\b/;
const NOT_PAGING = /rate-?limit|time|duration/;
const UNSAFE_INTEGER = /[:,[]\s*-?(\d{17}|9\d{15})/;

const valueOf = ({ value }: Route['responseHeaders'][number]): string =>
  typeof value === 'function' ? value() : value;

export function setDeclaredHeaders(route: Route, response: object): void {
  for (const header of route.responseHeaders)
    (response as PlatformResponse).header(header.name, valueOf(header));
}

const pagingNames = new LRUCache<string, boolean>({ max: 1000 });
const matchesPaging = (name: string): boolean => PAGING_HEADER.test(name) && !NOT_PAGING.test(name);
const isPagingHeader = (name: string): boolean => cached(pagingNames, name, matchesPaging);

/** The headers that say where the next page, or what was created, can be found. */
export function pagingHeaders(route: Route, response: object): Record<string, string> | undefined {
  let found: Record<string, string> | undefined;
  for (const header of route.responseHeaders)
    if (isPagingHeader(header.name.toLowerCase()))
      (found ??= {})[header.name.toLowerCase()] = valueOf(header);
  const headers = (response as PlatformResponse).getHeaders();
  for (const name in headers)
    if (isPagingHeader(name)) (found ??= {})[name] = [headers[name]].flat().join(', ');
  return found;
}

/** Where the route sends its client, by `@Redirect()` or by a status that the method set. It is never followed. */
export function redirection(
  route: Route,
  response: object,
  { raw }: Recording,
  value: unknown,
): object | undefined {
  if (route.redirect && !raw.headersSent && raw.statusCode < 400) {
    const { url, statusCode } = isRecord(value) ? value : ({} as Record<string, unknown>);
    raw.statusCode = Number(statusCode) || route.redirect.statusCode || 302;
    return { redirect: url || route.redirect.url };
  }
  const location =
    raw.statusCode >= 300 && raw.statusCode < 400 && (response as PlatformResponse).getHeader('location');
  return isScalar(location) && location ? { redirect: String(location) } : undefined;
}

/** Bounds what the method writes, and closes the streams that it pipes to the response. */
export function watchWrites(call: Call, recording: Recording): void {
  recording.bytesLeft = call.operation.maxResultBytes;
  recording.raw.on('pipe', (source: Readable) => {
    call.streams.add(source);
    // A pipe leaves its response open after an error. The app's own listener may still end it first.
    source.once('error', () => setImmediate(() => recording.ended || recording.raw.destroy()));
  });
}

/** Waits until the method, or the template for what it returned, has written the whole response. */
export async function responseWritten(
  call: Call,
  route: Route,
  response: object,
  recording: Recording,
  value: unknown,
): Promise<void> {
  if (recording.ended) return;
  if (route.template) {
    const platform = response as PlatformResponse;
    // Fastify's `view` gives the reply, which settles only with the response.
    void (platform.render ?? platform.view).call(platform, route.template, value);
  }
  if (!recording.ended && !recording.raw.destroyed)
    await once(recording.raw, 'close', { signal: call.signal });
  if (recording.isTooLarge) throw new ResultTooLarge();
  // The client has left, and what was written so far is not the result.
  if (!recording.ended) throw new CallIsOver();
}

/** What the route wrote: JSON as data, and anything else as a file. */
export function writtenResult({ raw, chunks, isTooLarge }: Recording): unknown {
  if (isTooLarge) throw new ResultTooLarge();
  const bytes = chunks.length === 1 && Buffer.isBuffer(chunks[0]) ? chunks[0] : Buffer.concat(chunks);
  if (bytes.length === 0) return undefined;
  const header = (name: string): string | undefined => raw.getHeader(name)?.toString();
  if (header('content-encoding') === 'gzip') return new StreamableFile(bytes, { type: 'application/gzip' });
  const type = header('content-type') ?? UNKNOWN_TYPE;
  // Express labels `res.send(JSON.stringify(…))` as HTML.
  const isUntypedJson =
    /html|plain|octet/.test(type) &&
    !header('content-disposition') &&
    /^[[{]/.test(bytes.toString('latin1', 0, 1));
  if (raw.statusCode >= 400 || ((/json\b/.test(type) || isUntypedJson) && isUtf8(bytes))) {
    const text = bytes.toString();
    // Parsing would round a 64-bit id.
    return raw.statusCode < 400 && UNSAFE_INTEGER.test(text) ? text : parseJsonOrKeep(text);
  }
  // The presenter tells text from other files: a Buffer by the response's type, and a stream without one by its bytes.
  return type === UNKNOWN_TYPE ? new StreamableFile(bytes) : bytes;
}
