import type { Reader } from '../call/reader.js';
import { parseJson } from '../protocol/parse-json.js';
import type { JsonObject } from '../schema/model/types.js';
import { sha256 } from '../utils/sha256.js';
import { attempt, isRecord } from '../utils/values.js';

/** Where the rest of a result is: in a store, or in another run of a read-only tool. */
export type Cursor = { tool: string; position: number[] } & (
  { id: string; rerun?: undefined } | { id?: undefined; rerun: Rerun }
);

/**
 * What a cursor needs to run a read-only tool again. It is not signed: a forged one makes only a call that its author
 * could have made directly.
 */
export interface Rerun {
  /** The call's arguments and `fields`, as JSON text. */
  call: string;
  /** Of the data, to notice that it has changed. */
  digest: string;
  /** Binds all of the cursor to its owner, and catches a slip in copying it. */
  check: string;
}

export const shortDigest = (text: string): string => sha256(text).slice(0, 8);

export const checkOf = (
  tool: string,
  position: number[],
  { call, digest }: Omit<Rerun, 'check'>,
  reader: Reader,
): string => shortDigest(JSON.stringify([tool, position, call, digest, reader.id]));

export function writeCursor({ tool, position, id, rerun }: Cursor): string {
  const rest = rerun ? [rerun.digest, rerun.check, Buffer.from(rerun.call).toString('base64url')] : [id];
  return [tool, position.join('-'), ...rest].join('~');
}

export function readCursor(text: string): Cursor | undefined {
  const [tool = '', steps = '', ...rest] = text.trim().split('~', 6);
  if (steps.length > 400 || !/^\d{1,9}(-\d{1,9})*$/.test(steps)) return undefined;
  const position = steps.split('-').map(Number);
  if (rest.length === 1) return { tool, position, id: rest[0]! };
  const [digest = '', check = '', encoded] = rest;
  if (rest.length !== 3) return undefined;
  return { tool, position, rerun: { digest, check, call: Buffer.from(encoded!, 'base64url').toString() } };
}

export const writeCall = (args: JsonObject, fields: string[] | undefined): string =>
  JSON.stringify(fields ? [args, fields] : [args]);

export function readCall(call: string): { args: JsonObject; fields: unknown } | undefined {
  const parsed = attempt(() => parseJson(Buffer.from(call)));
  return Array.isArray(parsed) && isRecord(parsed[0]) ? { args: parsed[0], fields: parsed[1] } : undefined;
}
