import type { Answer } from './answer.js';
import { largeAnswer, largeResultOf } from './large-answer.js';

/** A whole number of base64 groups. */
const PIECE_BYTES = 72 * 1024;
const EMPTY_BLOB = /(?<="(?:blob|data)":")"/;

function* base64Pieces(bytes: Buffer): Generator<string> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.toString('base64', at, at + PIECE_BYTES);
}

/** Base64 needs no escaping and shows no token, so it is added to a result that has been written and scrubbed. */
export function fileAnswer(emptyResult: string, bytes: Buffer): Answer {
  const at = emptyResult.search(EMPTY_BLOB);
  return largeAnswer({
    before: emptyResult.slice(0, at),
    pieces: () => base64Pieces(bytes),
    after: emptyResult.slice(at),
    base64Length: 4 * Math.ceil(bytes.length / 3),
  });
}

export const isFileAnswer = (answer: Answer): boolean => largeResultOf(answer)?.base64Length !== undefined;
