import type { Readable } from 'node:stream';
import { bodyOf, readBody } from '../http/body.js';
import { Exchange } from '../http/exchange.js';
import type { Platform } from '../http/platform.js';
import type { McpRequest } from '../mcp-request.js';
import { type Answer, ErrorCode, errorAnswer, quote, Refusal } from '../protocol/answer.js';
import { isSdkLoaded, loadSdk } from '../protocol/sdk.js';
import type { Awaitable } from '../utils/values.js';
import { DEFAULT_SERVER } from './check-options.js';
import type { McpServer } from './mcp-server.js';

const DEFAULT_MAX_BODY_BYTES = 4 * 1024 * 1024;

const refusal = (status: number, message: string): Answer =>
  errorAnswer(status, { code: ErrorCode.invalidRequest, message });

const NOT_ALLOWED: Answer = { ...refusal(405, 'This endpoint takes only POST.'), headers: { Allow: 'POST' } };

/** The HTTP side of the endpoint: which server, which origin, which verb, and the body. */
export class Endpoint {
  constructor(
    private readonly platform: Platform,
    private readonly servers: Map<string, McpServer>,
    private readonly path: string,
    private readonly isNamed: boolean,
  ) {}

  readBody(request: McpRequest, stream: Readable, done: () => void): void {
    const limit = this.serverOf(request)?.runtime.options.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES;
    if (isSdkLoaded()) return readBody(request, stream, limit, done);
    // Another listener would have the body flow past meanwhile.
    stream.pause();
    // A failure comes again in `serve`, which can answer it.
    loadSdk().then(
      () => readBody(request, stream.resume(), limit, done),
      () => {
        stream.resume();
        done();
      },
    );
  }

  /** It answers the request and never rejects. */
  serve(request: McpRequest, response: object): Awaitable<void> {
    const again = (): void => void this.serve(request, response);
    if (isSdkLoaded() && request.method === 'POST' && bodyOf(request) === undefined)
      return this.readBody(request, this.platform.rawRequest(request), again);
    const exchange = new Exchange(this.platform, request, response);
    const server = this.serverOf(request);
    if (!server) return exchange.send(refusal(404, 'No MCP server has this name.'));
    const fail = (error: unknown): void => exchange.send(server.answerToFault(error, exchange));
    if (!isSdkLoaded()) return loadSdk().then(again, fail);
    try {
      const early = this.earlyAnswer(server, request);
      return early ? exchange.send(early) : server.dispatch(exchange);
    } catch (error) {
      fail(error);
    }
  }

  private serverOf(request: McpRequest): McpServer | undefined {
    return this.servers.get(this.isNamed ? (request.params as { server: string }).server : DEFAULT_SERVER);
  }

  private earlyAnswer(server: McpServer, request: McpRequest): Answer | undefined {
    const { origin, accept } = request.headers;
    if (origin !== undefined && !server.allowsOrigin(origin)) {
      return refusal(403, `The origin ${quote(origin)} is not among the server's allowedOrigins.`);
    }
    const body = bodyOf(request);
    if (request.method === 'POST') return body instanceof Refusal ? body.answer : undefined;
    const { key, options } = server.runtime;
    const wantsManifest = request.method !== 'DELETE' && !accept?.toLowerCase().includes('text/event-stream');
    return options.manifest && wantsManifest
      ? server.manifest(this.path.replace(':server', key))
      : NOT_ALLOWED;
  }
}
