import type { JsonObject } from '../schema/model/types.js';

export interface KeyedCall {
  server: string;
  tool: string;
  callerId: string;
  key: string;
  /** The repaired arguments, without the key. They are read before `claim` first awaits. */
  arguments: JsonObject;
}

/** The right to run a key's tool. Exactly one method ends it; none of them rejects. */
export interface Lease {
  /** Keeps the answer for retries. */
  keep(answer: string): Promise<void>;
  /** Frees the key: the method never started, or stopped to ask for input. */
  release(): Promise<void>;
  /** Marks the outcome as unknown, so that the key never runs again. */
  abandon(): Promise<void>;
}

export type Claim = { lease: Lease; kept?: undefined } | { kept: string; lease?: undefined };
