import type { ContentBlock } from '@modelcontextprotocol/server';
import type { Answer } from '../protocol/answer.js';
import { readAnswer } from '../results/data-answer.js';
import { keepFields, valueAt, withValueAt } from '../results/fields.js';
import type { JsonObject } from '../schema/model/types.js';
import { type Piece, piecesOf, sizeOf } from './cut.js';

/** A piece of a result, with the position of the one after it. */
export interface LinkedPiece extends Piece<JsonObject> {
  next?: number[];
}

const MAX_PATH_CHARS = 100;

export interface Content {
  /** Text that is not a copy of the data is a field of it. */
  readData(this: void): JsonObject;
  /** Images and files, which are never cut. */
  otherBlocks: ContentBlock[];
  /** Of the longer of its text and its data. */
  chars: number;
}

const textOf = (block: ContentBlock): string | undefined =>
  block.type === 'text'
    ? block.text
    : block.type === 'resource' && 'text' in block.resource
      ? block.resource.text
      : undefined;

/** All that a model reads in a tool's answer. */
export function contentOf(answer: Answer): Content {
  const { json, blocks } = readAnswer(answer);
  const text = blocks.flatMap((block) => textOf(block) ?? []).join('\n');
  return {
    readData: () =>
      json === undefined ? { text } : { ...(JSON.parse(json) as JsonObject), ...(text && { _text: text }) },
    otherBlocks: blocks.filter((block) => textOf(block) === undefined),
    chars: Math.max(json?.length ?? 0, text.length),
  };
}

export function* linkedPieces(data: JsonObject, room: number, from?: number[]): Generator<LinkedPiece> {
  let last: LinkedPiece | undefined;
  for (const piece of piecesOf(data, room, from)) {
    if (last) yield { ...last, next: piece.position };
    last = piece as LinkedPiece;
  }
  if (last) yield last;
}

/** The path of a piece's list of rows. A piece that is cut inside a row has that row's index in its path. */
function rowsPathOf({ path, value }: LinkedPiece): string[] | undefined {
  const index = path.findIndex((step) => typeof step === 'number');
  const names = (index < 0 ? path : path.slice(0, index)) as string[];
  return Array.isArray(valueAt(value, names)) ? names : undefined;
}

/** The first piece. With `fields` its rows are shorter, so it takes in those of the next pieces while they fit. */
export async function nextPiece(
  pieces: Iterable<LinkedPiece> | AsyncIterable<LinkedPiece>,
  room: number,
  fields: string[] | undefined,
): Promise<LinkedPiece | undefined> {
  let joined: LinkedPiece | undefined;
  for await (const piece of pieces) {
    const path = rowsPathOf(piece);
    if (!fields || !path) return joined ?? piece;
    const value = keepFields(piece.value, path, fields);
    if (joined) {
      if (piece.path.join() !== joined.path.join()) break;
      const rows = [valueAt(joined.value, path), valueAt(value, path)].flat();
      const longer = withValueAt(joined.value, path, rows);
      if (sizeOf(longer) > room) break;
      joined = { ...joined, value: longer, shown: rows.length, next: piece.next };
    } else joined = { ...piece, value };
    if (path.length < piece.path.length) break;
  }
  return joined;
}

const pathText = (path: Piece['path']): string => path.join('.').slice(0, MAX_PATH_CHARS);

/** The piece as a model receives it. `cursor` is that of the next one. */
export function withMore(
  { value, path, offset, shown, total, later }: LinkedPiece,
  cursor: string,
): JsonObject {
  let chars = 0;
  const named = later.map(pathText).filter((text) => (chars += text.length + 3) <= MAX_PATH_CHARS + 3);
  const _more = {
    path: pathText(path),
    ...(offset > 0 && { offset }),
    shown,
    total,
    ...(named.length > 0 && { later: named }),
    cursor,
  };
  return { ...value, _more };
}
