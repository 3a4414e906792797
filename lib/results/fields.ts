import type { Answer } from '../protocol/answer.js';
import type { JsonObject } from '../schema/model/types.js';
import { isRecord, setOwn } from '../utils/values.js';
import { dataAnswer, readAnswer } from './data-answer.js';

const [MAX_MISSING_CHARS, MAX_KNOWN_CHARS] = [50, 180];

/** By name, the fields to keep inside it, or `true` for all of them. */
type Selection = Map<string, Selection | true>;

/** `owner.name` reaches into a nested object, unless a field has that very name. */
function selectionOf(fields: string[]): Selection {
  const selection: Selection = new Map();
  for (const head of new Set(fields.flatMap((field) => /^[^.]+(?=\.)/.exec(field) ?? []))) {
    const inner = fields.filter((field) => field.startsWith(`${head}.`));
    selection.set(head, selectionOf(inner.map((field) => field.slice(head.length + 1))));
  }
  for (const field of fields) selection.set(field, true);
  return selection;
}

function pick(value: unknown, selection: Selection): unknown {
  if (Array.isArray(value)) return value.map((row) => pick(row, selection));
  if (!isRecord(value)) return value;
  const picked: JsonObject = {};
  for (const name in value) {
    const inner = selection.get(name);
    if (inner) setOwn(picked, name, inner === true ? value[name] : pick(value[name], inner));
  }
  return picked;
}

function namesIn(rows: unknown): Set<string> {
  const names = new Set<string>();
  for (const row of [rows].flat()) if (isRecord(row)) for (const name in row) names.add(name);
  return names;
}

const isAmong = (field: string, names: Set<string>): boolean =>
  names.has(field) || names.has(field.split('.')[0]!);

export const valueAt = (data: JsonObject, path: string[]): unknown =>
  path.reduce<unknown>((holder, name) => (holder as JsonObject)[name], data);

/** A copy with another value at the path. */
export function withValueAt(data: JsonObject, [name, ...rest]: string[], value: unknown): JsonObject {
  if (name === undefined) return value as JsonObject;
  const copy = { ...data };
  setOwn(copy, name, withValueAt(data[name] as JsonObject, rest, value));
  return copy;
}

/** Keeps only these fields of the rows at a path. Where they have none of them, it keeps all, and a note says so. */
export function keepFields(data: JsonObject, path: string[], fields: string[]): JsonObject {
  const rows = valueAt(data, path);
  const names = namesIn(rows);
  const missing = fields.filter((field) => !isAmong(field, names));
  if (names.size === 0) return data;
  const kept =
    missing.length < fields.length ? withValueAt(data, path, pick(rows, selectionOf(fields))) : data;
  if (missing.length === 0) return kept;
  const known = [...names].join(', ').slice(0, MAX_KNOWN_CHARS);
  return {
    ...kept,
    _note: `No row has ${missing.join(', ').slice(0, MAX_MISSING_CHARS)}. The fields are ${known}.`,
  };
}

/** The list that has the most of these fields, or the object where a result is one record. The longest list wins a tie. */
function rowsPath(data: JsonObject, fields: string[]): string[] {
  let best = { path: [] as string[], matches: -1, length: 0 };
  const visit = (value: unknown, path: string[]): void => {
    if (typeof value !== 'object' || value === null) return;
    const names = namesIn(value);
    const matches = fields.filter((field) => isAmong(field, names)).length;
    const length = Array.isArray(value) && names.size > 0 ? value.length : 0;
    if (matches > best.matches || (matches === best.matches && length > best.length))
      best = { path, matches, length };
    if (isRecord(value)) for (const name in value) visit(value[name], [...path, name]);
  };
  visit(data, []);
  return best.path;
}

/** A tool's answer with only these fields of each row. One that has no data stays as it is. */
export function withFields(answer: Answer, fields: string[]): Answer {
  const { json, blocks } = readAnswer(answer);
  if (json === undefined) return answer;
  const data = JSON.parse(json) as JsonObject;
  return dataAnswer(keepFields(data, rowsPath(data, fields), fields), blocks);
}
