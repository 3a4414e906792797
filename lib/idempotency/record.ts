import type { Owner } from '../auth/owner.js';
import type { JsonObject } from '../schema/model/types.js';
import { sha256 } from '../utils/sha256.js';
import { canonicalJson } from '../utils/values.js';

export interface KeyedCall {
  server: string;
  tool: string;
  owner: Owner;
  key: string;
  /** The repaired arguments, without the key. */
  arguments: JsonObject;
}

/** Where a call's record is stored, and the digest that its retries must match. */
export interface Address {
  key: string;
  digest: string;
}

/** What is stored under a key. Records outlive a release, so another layout needs another `KEY_PREFIX`. */
export type KeyRecord =
  | { state: 'running'; digest: string; leaseId: string; leaseUntil: number }
  | { state: 'done'; digest: string; answer: string }
  | { state: 'unknown'; digest: string };

const KEY_PREFIX = 'idempotency:v1:';
const HEAD = /^(running|done|unknown) (\S+) ?/;
/** Ends each record, except those of release 0.1, which stored no tenant. That release ignores it. */
const END = '\n';

export function addressOf(call: KeyedCall, tenant: string | undefined): Address {
  const parts = [call.server, call.tool, call.owner.callerId, call.key];
  const identity = JSON.stringify(tenant === undefined ? parts : [...parts, tenant]);
  return {
    key: KEY_PREFIX + sha256(identity),
    // With the identity as salt, a reader of the store cannot try guesses at a secret argument.
    digest: sha256(identity + canonicalJson(call.arguments)),
  };
}

/** Whether release 0.1 wrote the record. Its key names no tenant, so it may belong to any. */
export const predatesTenants = (text: string): boolean => !text.endsWith(END);

export function encode(record: KeyRecord): string {
  const head = `${record.state} ${record.digest}`;
  if (record.state === 'running') return `${head} ${record.leaseId} ${record.leaseUntil}${END}`;
  return record.state === 'done' ? `${head} ${record.answer}${END}` : head + END;
}

/** Returns undefined for text that is no record. */
export function decode(text: string): KeyRecord | undefined {
  const [head, state, digest] = HEAD.exec(text) ?? [];
  if (!head || !digest) return undefined;
  const rest = text.slice(head.length, predatesTenants(text) ? undefined : -END.length);
  if (state === 'done') return { state, digest, answer: rest };
  if (state === 'unknown') return { state, digest };
  const [leaseId = '', leaseUntil] = rest.split(' ');
  return { state: 'running', digest, leaseId, leaseUntil: Number(leaseUntil) };
}
