import { withValueAt } from '../results/fields.js';
import type { JsonObject } from '../schema/model/types.js';
import { cached, isRecord } from '../utils/values.js';

type Path = (string | number)[];

/** A value with only one stretch of one of its lists or texts. */
export interface Piece<Value = unknown> {
  value: Value;
  /** Of the list, text or map that was cut. */
  path: Path;
  /** In rows, characters or entries. */
  offset: number;
  shown: number;
  total: number;
  /** The next lists and texts that are empty here, and come in later pieces. */
  later: Path[];
  /** Where the piece starts. Cutting from here gives it again. */
  position: number[];
}

/** With less room, as under a key that is itself too long, a value is sent as it is. */
const MIN_ROOM = 16;
/** An object with more keys, or with more objects and nothing else, is a map, whose entries are cut as rows are. */
const [MAX_FIELDS, MAX_NESTED_OBJECTS] = [200, 20];
const MAX_LATER = 10;
/** Emptying a shorter list or text is not worth a piece of its own. */
const MIN_LONG_CHARS = 64;

export const sizeOf = (value: unknown): number => JSON.stringify(value).length;

function* textPieces(text: string, room: number, [start = 0]: number[]): Generator<Piece> {
  for (let offset = start; offset < text.length;) {
    let shown = Math.min(room - 2, text.length - offset);
    // An escape takes up to six characters.
    for (let size; (size = sizeOf(text.slice(offset, offset + shown))) > room;)
      shown = Math.floor((shown * room) / size);
    if (text.codePointAt(offset + shown - 1)! > 0xffff) shown += shown > 1 ? -1 : 1;
    const value = text.slice(offset, offset + shown);
    yield { value, path: [], offset, shown, total: text.length, later: [], position: [offset] };
    offset += shown;
  }
}

/** Cuts a list between its rows, or a map between its entries. A row that is too long alone is cut inside. */
function* rowPieces(container: unknown[] | JsonObject, room: number, from: number[]): Generator<Piece> {
  const names = Array.isArray(container) ? undefined : Object.keys(container);
  const rows = Array.isArray(container) ? container : Object.values(container);
  const overhead = (at: number): number => (names ? sizeOf(names[at]) + 2 : 1);
  const holding = (held: unknown[], offset: number): unknown =>
    names ? Object.fromEntries(held.map((row, at) => [names[offset + at], row])) : held;

  let [offset = 0, ...inside] = from;
  for (; offset < rows.length; inside = []) {
    let end = offset;
    for (let size = 1; end < rows.length && inside.length === 0; end++)
      if ((size += overhead(end) + sizeOf(rows[end])) > room) break;
    if (end > offset) {
      const [value, shown] = [holding(rows.slice(offset, end), offset), end - offset];
      yield { value, path: [], offset, shown, total: rows.length, later: [], position: [offset] };
    } else {
      const key = names?.[offset] ?? offset;
      for (const piece of piecesOf(rows[offset], room - 1 - overhead(offset), inside))
        yield within(piece, holding([piece.value], offset), [key], offset);
    }
    offset = Math.max(end, offset + 1);
  }
}

function within(piece: Piece, value: unknown, path: Path, step: number): Piece {
  const later = piece.later.map((inner) => [...path, ...inner]);
  return { ...piece, value, path: [...path, ...piece.path], later, position: [step, ...piece.position] };
}

interface Part {
  path: string[];
  value: unknown;
  json: string;
}

/** A large result is written out once, for its frame and for its digest. */
const sortedParts = new WeakMap<JsonObject, Part[]>();

function hasFields(value: unknown): value is JsonObject {
  if (!isRecord(value)) return false;
  const held = Object.values(value);
  return held.length <= (held.every(isRecord) ? MAX_NESTED_OBJECTS : MAX_FIELDS);
}

const emptied = (value: unknown): unknown =>
  typeof value === 'string' ? '' : Array.isArray(value) ? [] : {};

function partsOf(record: JsonObject, path: string[] = []): Part[] {
  return Object.entries(record).flatMap(([name, value]) =>
    hasFields(value)
      ? partsOf(value, [...path, name])
      : { path: [...path, name], value, json: JSON.stringify(value) },
  );
}

/** Splits an object into its longest lists and texts, and a frame that each piece repeats. */
function frameOf(record: JsonObject, room: number): { frame: JsonObject; long: Part[] } | undefined {
  if (!hasFields(record)) return undefined;
  const parts = cached(sortedParts, record, () =>
    partsOf(record).sort((one, other) => other.json.length - one.json.length),
  );
  const long: Part[] = [];
  let frame = record;
  let left = parts.reduce((sum, { path, json }) => sum + json.length + path.join().length + 4, 2);
  for (const part of parts) {
    if (left <= room / 2 || part.json.length < MIN_LONG_CHARS) break;
    frame = withValueAt(frame, part.path, emptied(part.value));
    left -= part.json.length - 2;
    long.push(part);
  }
  return long.length > 0 && sizeOf(frame) <= room * 0.75 ? { frame, long } : undefined;
}

function* objectPieces(record: JsonObject, room: number, from: number[]): Generator<Piece> {
  const framed = frameOf(record, room);
  if (!framed) return yield* rowPieces(record, room, from);
  const { frame, long } = framed;
  const left = room - sizeOf(frame) + 2;
  let [step = 0, ...inside] = from;
  for (let end; step < long.length; step = end, inside = []) {
    const { path, value, json } = long[step]!;
    // Where this part fits whole, the next ones join it while they fit too.
    let [filled, free] = [frame, left - json.length];
    for (end = step + 1; end < long.length && long[end]!.json.length <= free; end++) {
      filled = withValueAt(filled, long[end]!.path, long[end]!.value);
      free -= long[end]!.json.length;
    }
    const later = long.slice(end, end + MAX_LATER).map((part) => part.path);
    for (const piece of piecesOf(value, left, inside)) {
      const placed = within(piece, withValueAt(filled, path, piece.value), path, step);
      yield { ...placed, later: [...placed.later, ...later] };
    }
  }
}

/** Cuts JSON data into pieces of its own shape, each at most `room` characters, that have all of it between them. */
export function* piecesOf(value: unknown, room: number, from: number[] = []): Generator<Piece> {
  if (room >= MIN_ROOM && typeof value === 'string' && value) yield* textPieces(value, room, from);
  else if (room >= MIN_ROOM && Array.isArray(value) && value.length > 0) yield* rowPieces(value, room, from);
  else if (room >= MIN_ROOM && isRecord(value) && Object.keys(value).length > 0)
    yield* objectPieces(value, room, from);
  else yield { value, path: [], offset: 0, shown: 1, total: 1, later: [], position: [0] };
}

/** What the pieces of a result divide between them. The rest, such as a timestamp, comes anew with each. */
export function dividedText(record: JsonObject, room: number): string {
  return (
    frameOf(record, room)
      ?.long.map(({ path, json }) => `${path.join()}:${json}`)
      .join() ?? JSON.stringify(record)
  );
}
