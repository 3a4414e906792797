// A binary file's base64 is as large as anything that a call holds, so it is made only as it is needed.
import { type Answer, resultAnswer } from './answer.js';

/** A whole number of base64 groups, and small enough for V8 and malloc to reuse the memory. */
const PIECE_BYTES = 72 * 1024;
const EMPTY_BLOB = /(?<="(?:blob|data)":")"/;

interface AnswerFile {
  bytes: Buffer;
  /** The same answer, with no base64 in its one block. */
  empty: Answer;
}

const files = new WeakMap<Answer, AnswerFile>();

/** JSON text in which one block has no base64, cut where that belongs. */
export function aroundBlob(json: string): [before: string, after: string] {
  const at = json.search(EMPTY_BLOB);
  return [json.slice(0, at), json.slice(at)];
}

/** Base64 needs no escaping and shows no token, so it is added to a result that has been written and scrubbed. */
export function fileAnswer(emptyResult: string, bytes: Buffer): Answer {
  const empty = resultAnswer(emptyResult);
  const [before, after] = aroundBlob(emptyResult);
  let result: string | undefined;
  const answer = {
    ...empty,
    get result(): string {
      return (result ??= before + bytes.toString('base64') + after);
    },
  };
  files.set(answer, { bytes, empty });
  return answer;
}

/** Nothing for a copy of the answer, which may have another result. */
export const fileOf = (answer: Answer): AnswerFile | undefined => files.get(answer);

export const base64Length = (bytes: Buffer): number => 4 * Math.ceil(bytes.length / 3);

export function* base64Pieces(bytes: Buffer): Generator<string> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.toString('base64', at, at + PIECE_BYTES);
}
