import { randomBytes } from 'node:crypto';
import type { Call } from '../call/call.js';
import { sha256 } from '../utils/sha256.js';
import { canonicalJson } from '../utils/values.js';

const PREFIX_LENGTH = 10;
const TASK_ID = /^[\w-]{53}$/;

/** An id starts by naming its tool, since that decides how a poll enters the app, before the store can be read. */
export const prefixOfTool = (name: string): string => sha256(name).slice(0, PREFIX_LENGTH);

export const prefixOfId = (id: unknown): string | undefined =>
  typeof id === 'string' && TASK_ID.test(id) ? id.slice(0, PREFIX_LENGTH) : undefined;

export const newSeed = (): string => randomBytes(24).toString('base64url');

/**
 * An idempotency key stores only the seed. The id, which decrypts the task's call, also needs the key and the
 * arguments.
 */
export const taskIdOf = ({ operation, original }: Call, seed: string): string =>
  prefixOfTool(operation.name) + sha256(seed + canonicalJson(original ?? {}));
