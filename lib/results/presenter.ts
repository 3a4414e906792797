import type { Answer } from '../protocol/answer.js';
import type { Redactor } from '../redaction/redactor.js';
import type { JsonObject } from '../schema/model/types.js';
import type { Awaitable } from '../utils/values.js';
import type { ResultStreams } from './streams.js';

/** Why a call gave no result, in words that the caller may read. */
export interface Failure {
  code: string;
  message: string;
  /** The HTTP status that a route would have answered with. */
  status: number;
}

export const invalidArguments = (message: string): Failure => ({
  code: 'INVALID_ARGUMENTS',
  message,
  status: 400,
});

/** What presenting a result needs to know of its call. */
export interface ResultContext {
  readonly modern: boolean;
  readonly params: JsonObject;
  readonly streams: ResultStreams;
  /** A header that the method has set on its response. */
  responseHeader(name: string): string | undefined;
  /** Those of a route's response that say where the next page, or what was created, can be found. */
  readonly pagingHeaders?: Record<string, string>;
  /** Removes the caller's bearer token from JSON text. */
  scrubJson(json: string): string;
}

/** What presenting a result needs to know of its operation. */
export interface ResultOptions {
  name: string;
  redactor: Redactor;
  /** The method's `@SerializeOptions`. */
  serializeOptions?: JsonObject;
  maxResultBytes: number;
}

/** Turns what a method returned into the answer, or into the reason why it cannot be sent. */
export type Presenter = (value: unknown, resultContext: ResultContext) => Awaitable<Answer | Failure>;
