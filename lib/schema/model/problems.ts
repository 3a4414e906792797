import type { Checked, Problem } from './types.js';

/** How many are shown. A walk stops at one more. */
export const MAX_PROBLEMS = 20;
const MAX_KEY_LENGTH = 64;
const MAX_PATH_LENGTH = 200;
const MAX_MESSAGE_LENGTH = 1000;

export type Path = (string | number)[];

function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\uD800-\uDBFF]$/, '')}…` : text;
}

function formatPath(path: Path): string {
  let text = '';
  for (const key of path) {
    if (typeof key === 'number') text += `[${key}]`;
    else if (key.length <= MAX_KEY_LENGTH && /^[\p{L}\p{N}_$@-]+$/u.test(key)) text += text ? `.${key}` : key;
    else text += `[${JSON.stringify(clip(key, MAX_KEY_LENGTH))}]`;
  }
  return text;
}

/** Joins two messages about one path, without repeating either. */
function combine(said: string, message: string): string {
  if (said.includes(message)) return said;
  return message.includes(said) ? message : `${said}, ${message}`;
}

/** Collects problems during a walk, up to one more than is ever shown. */
export class Findings {
  readonly problems: Problem[] = [];
  /** Walkers stop explaining once this is set, so that a wholly wrong input is cheap to refuse. */
  full = false;

  /** @param path Where the walk is. Walkers push and pop it. */
  constructor(readonly path: Path = []) {}

  add(message: string, at: Path = this.path): void {
    if (this.full) return;
    const path = formatPath(at);
    const known = this.problems.find((problem) => problem.path === path);
    if (known) known.message = clip(combine(known.message, message), MAX_MESSAGE_LENGTH);
    else this.full = this.problems.push({ path, message }) > MAX_PROBLEMS;
  }

  addAt(key: string | number, message: string): void {
    if (!this.full) this.add(message, [...this.path, key]);
  }

  verdict<T>(value: T): Checked<T> {
    return this.problems.length > 0 ? { ok: false, problems: this.problems } : { ok: true, value };
  }
}

/**
 * The text from which a model corrects its call: each path and what it must be.
 *
 * @example describeProblems([{ path: 'lines[3].sku', message: 'must be a string' }]) // 'lines[3].sku must be a string'
 */
export function describeProblems(problems: Problem[]): string {
  const byPath = new Map<string, string>();
  let more = '';
  for (const { path, message } of problems) {
    const said = byPath.get(path);
    if (said === undefined && byPath.size === MAX_PROBLEMS) more = '; and more problems that are not shown';
    else byPath.set(path, clip(said === undefined ? message : combine(said, message), MAX_MESSAGE_LENGTH));
  }
  const sentences = [...byPath].map(([path, message]) => {
    const subject = clip(path, MAX_PATH_LENGTH);
    if (/^(must|should|is|has) /.test(message)) return `${subject || 'the value'} ${message}`;
    return subject ? `${subject}: ${message}` : message;
  });
  return sentences.join('; ').replace(/[\p{Cc}\u2028\u2029]+/gu, ' ') + more;
}
