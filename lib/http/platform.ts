import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import type { McpRequest } from '../mcp-request.js';

/** Reads the body of a request to the endpoint, then calls `done`. It never fails: a fault is kept for later. */
export type BodyReader = (request: McpRequest, stream: Readable, done: () => void) => void;

/** What differs between Express and Fastify. `response` is the platform's own: a `Response` or a `Reply`. */
export interface Platform {
  /** Whether a GET's body reaches its route. */
  readonly readsBodyOfGet: boolean;
  rawRequest(request: object): IncomingMessage;
  rawResponse(response: object): ServerResponse;
  /** The prototypes that the platform wants on Node's request and response. */
  prototypes(): { request: object; response: object };
  /** Has `read` take the POSTs to `path` in place of the app's body parsers. */
  readBodies(path: string, read: BodyReader): void;
  send(response: object, status: number, headers: Record<string, string> | undefined, json: string): void;
  /** Takes the response from the platform, to be written piece by piece. */
  openStream(response: object, headers: OutgoingHttpHeaders): ServerResponse;
  /** A response of the platform's kind that writes to `raw`. `like` is the endpoint's own. */
  wrapResponse(raw: ServerResponse, request: object, like: object): object;
  /** Whether the app's middleware or hooks may change what a route sends. */
  rewritesResults(request: object, response: object): boolean;
  /** Sends a route's result as Nest does. */
  reply(response: object, value: unknown): void;
}

export const JSON_TYPE = 'application/json; charset=utf-8';
