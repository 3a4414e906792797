import type { Registry } from '../registry/registry.js';
import { type Failure, invalidArguments } from '../results/presenter.js';
import { toolFailure } from '../results/tool-results.js';
import type { JsonObject } from '../schema/model/types.js';
import { unknownField } from '../schema/model/wording.js';
import { parseJsonOrKeep } from '../utils/values.js';
import type { CallTarget } from './call-target.js';

// What the library's own tools, such as `read_more`, have in common.

const [MAX_FIELDS, MAX_FIELD_CHARS] = [100, 200];

export const FIELDS_SCHEMA = {
  type: 'array',
  items: { type: 'string' },
  description: 'Keep only these fields of each row, such as ["id", "owner.name"]',
};

/** A tool error, which a model reads and can correct. */
export const refusedCall = (name: string, failure: Failure): CallTarget => ({
  kind: 'tool',
  name,
  answer: toolFailure(failure),
});

export function unknownArgument(args: JsonObject, known: string[]): Failure | undefined {
  const name = Object.keys(args)
    .find((sent) => !known.includes(sent))
    ?.slice(0, 100);
  return name === undefined ? undefined : invalidArguments(`${name} ${unknownField(name, known)}.`);
}

/** Takes a list, its JSON text, or names with commas between them. */
export function readFields(sent: unknown): { fields?: string[]; failure?: Failure } {
  const parsed = typeof sent === 'string' && sent.startsWith('[') ? parseJsonOrKeep(sent) : (sent ?? []);
  const list: unknown = typeof parsed === 'string' ? parsed.split(',') : parsed;
  const isName = (name: unknown): name is string =>
    typeof name === 'string' && name.length <= MAX_FIELD_CHARS;
  if (!Array.isArray(list) || list.length > MAX_FIELDS || !list.every(isName))
    return { failure: invalidArguments(`fields must be a list of at most ${MAX_FIELDS} names.`) };
  const fields = list.map((name) => name.trim()).filter(Boolean);
  return fields.length > 0 ? { fields } : {};
}

export function assertNamesAreFree({ tools }: Registry, names: string[], option: string): void {
  const rival = names.map((name) => tools.get(name)).find(Boolean);
  if (!rival) return;
  throw new Error(
    `${rival.info.handler}: \`${option}\` adds a tool named "${rival.name}" too. Give this one another \`name\`.`,
  );
}
