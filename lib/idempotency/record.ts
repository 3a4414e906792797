import { sha256 } from '../utils/sha256.js';
import { canonicalJson } from '../utils/values.js';
import type { KeyedCall } from './claim.js';

/** What the store holds under a key. Records outlive a release, so another layout needs another `KEY_PREFIX`. */
export type KeyRecord =
  | { state: 'running'; digest: string; owner: string; leaseUntil: number }
  | { state: 'done'; digest: string; answer: string }
  | { state: 'unknown'; digest: string };

const KEY_PREFIX = 'idempotency:v1:';
const HEAD = /^(running|done|unknown) (\S+) ?/;

/** Where a call's record is stored, and the digest that its retries must match. */
export function identify(call: KeyedCall): { key: string; digest: string } {
  const identity = JSON.stringify([call.server, call.tool, call.callerId, call.key]);
  return {
    key: KEY_PREFIX + sha256(identity),
    // With the identity as salt, a reader of the store cannot try guesses at a secret argument.
    digest: sha256(identity + canonicalJson(call.arguments)),
  };
}

export function encode(record: KeyRecord): string {
  const head = `${record.state} ${record.digest}`;
  if (record.state === 'running') return `${head} ${record.owner} ${record.leaseUntil}`;
  return record.state === 'done' ? `${head} ${record.answer}` : head;
}

/** Gives `undefined` for text that is no record. */
export function decode(text: string): KeyRecord | undefined {
  const [head, state, digest] = HEAD.exec(text) ?? [];
  if (!head || !digest) return undefined;
  const rest = text.slice(head.length);
  if (state === 'done') return { state, digest, answer: rest };
  if (state === 'unknown') return { state, digest };
  const [owner = '', leaseUntil] = rest.split(' ');
  return { state: 'running', digest, owner, leaseUntil: Number(leaseUntil) };
}
