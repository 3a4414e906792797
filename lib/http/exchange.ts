import type { ServerResponse } from 'node:http';
import { logUnexpected } from '../utils/logger.js';
import type { McpRequest } from '../mcp-request.js';
import { type Answer, refusalCode } from '../protocol/answer.js';
import { idOf, serializeAnswer } from '../protocol/message.js';
import { withoutToken } from '../redaction/scrub.js';
import { EVENT_STREAM_HEADERS, EventStream } from './event-stream.js';
import type { Platform } from './platform.js';

const BEARER = /^Bearer +(\S+)$/i;

/** One HTTP request to the endpoint, and the one answer that it gets. */
export class Exchange {
  /** Set for revision 2026-07-28, whose results name the server. */
  serverMeta?: string;
  readonly bearerToken: string | undefined;
  private readonly id: string | number | null;
  private events?: EventStream;
  private answered = false;

  constructor(
    readonly platform: Platform,
    readonly request: McpRequest,
    readonly response: object,
  ) {
    this.id = idOf(request.body);
    this.bearerToken = BEARER.exec(request.headers.authorization ?? '')?.[1];
  }

  get raw(): ServerResponse {
    return this.platform.rawResponse(this.response);
  }

  get modern(): boolean {
    return this.serverMeta !== undefined;
  }

  get clientLeft(): boolean {
    return this.raw.destroyed || this.platform.rawRequest(this.request).socket?.destroyed;
  }

  /** Turns the answer into an event stream, unless it has been sent or the client takes only JSON. */
  stream(): EventStream | undefined {
    if (this.answered || this.clientLeft) return undefined;
    if (!this.events && /text\/event-stream|\*\/\*/i.test(this.request.headers.accept ?? '*/*')) {
      this.events = new EventStream(this.platform.openStream(this.response, EVENT_STREAM_HEADERS));
    }
    return this.events;
  }

  send(answer: Answer): void {
    if (this.answered) return;
    this.answered = true;
    try {
      this.write(answer);
    } catch (error) {
      // The app chose a status or a body that HTTP cannot carry, or wrapped the response in code that throws.
      logUnexpected('Sending an answer', error);
      this.raw.destroy();
    }
  }

  private write(answer: Answer): void {
    if (this.events) return this.events.end(this.serialize(this.asJsonRpc(answer)));
    // One of the endpoint's guards may have answered by itself.
    if (this.raw.headersSent) return;
    this.platform.send(this.response, answer.status, answer.headers, this.serialize(answer));
  }

  private serialize(answer: Answer): string {
    const json = serializeAnswer(answer, this.id, this.serverMeta);
    // A result was cleared when it was made, since it may be kept.
    return answer.result === undefined ? withoutToken(json, this.bearerToken) : json;
  }

  /** Once a stream is open, its status can no longer say what happened. */
  private asJsonRpc(answer: Answer): Answer {
    if (answer.result !== undefined || answer.error) return answer;
    const code = refusalCode(answer.status, this.modern);
    return { ...answer, error: { code, message: answer.outcome } };
  }
}
