import type { McpRequest } from '../mcp-request.js';
import type { EventStream } from './event-stream.js';
import type { Platform } from './platform.js';

/** Where a call comes from: the request that the endpoint's middleware saw, and the way back to the client. */
export interface Channel {
  readonly platform: Platform;
  readonly request: McpRequest;
  readonly response: object;
  /** Whether the client speaks revision 2026-07-28. */
  readonly modern: boolean;
  readonly bearerToken: string | undefined;
  /** The credentials that no answer or log may repeat: the caller's token, and what `actAs` gave. */
  readonly credentials: string[];
  /** Whether the app received only a copy of the client's request, which can end before the client has its answer. */
  readonly isDetached: boolean;
  readonly clientLeft: boolean;
  onClientLeft(listener: () => void): void;
  /** The stream for notifications. Undefined if the client cannot receive them. */
  stream(): EventStream | undefined;
  /** Ends the endpoint's request, so that its middleware releases its resources, and then runs `next` outside it. */
  afterRequest<T>(next: () => Promise<T>): Promise<T>;
  /** Adds `Set-Cookie` values to the answer of a detached channel, in place of earlier ones of the same name. */
  setCookies(cookies: string[]): void;
}
