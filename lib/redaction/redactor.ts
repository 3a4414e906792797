import { LRUCache } from 'lru-cache';
import { cached, isRecord } from '../utils/values.js';
import { mayAssignSecret, redactAssignments } from './assignments.js';
import { redactJsonText } from './json-text.js';
import { type PairRole, pairRoleOf, secrecyAsPair, secrecyOfValue } from './pairs.js';
import { REVEALED, type Secrecy, secrecyOfItems, SECRET, stricter } from './secrecy.js';
import { foldName, isDescriptive, mayNameSecret, secrecyOfWords, wordsOf } from './secret-names.js';

export const REDACTED = '[redacted]';

/** The shortest text that can hold a secret inside it: `{"pw":1}`. */
const MIN_SEARCHED_LENGTH = 8;
/** JSON in a string in JSON in a string: each level costs another pass. */
const MAX_TEXT_DEPTH = 8;
/** Anything longer in a pair's `name` is prose. */
const MAX_NAME_LENGTH = 100;
const STARTS_AS_JSON = /^\s*(?:\{\s*"|\[\s*[[{"])/;
/** A port is followed by a query or another host, either of which may have an `@`. */
const URL_PASSWORD = /(:\/\/[^\s/:"]*:)(?!\d+[?#,;])[^\s/"]+(?=@)/g;
/** What validation says of a field, in place of its value: `incorrectPassword`, `must be longer`. */
const FAULT =
  /\b(?:incorrect[oa]?|inv[aá]lid[eoa]?|wrong|required|must|should|cannot|not|too|weak|missing|empty|expired|mismatch|exists|already|at least)\b/;

/** A digit or a symbol inside a word makes it a password, such as `wrong-pass1`, and no message. */
const readsAsFault = (text: string): boolean =>
  !/\p{L}[\d@#$%]|\d\p{L}/u.test(text) && FAULT.test(wordsOf(text));

interface NameInfo {
  secrecy: Secrecy | undefined;
  isDescriptive: boolean;
  pairRole: PairRole | undefined;
}

/** The keys of a pair: all of them, those that have its value, and those that may have its name. */
interface PairKeys {
  keys: string[];
  values: string[];
  naming: { key: string; role: PairRole | undefined }[];
}

/** Hides secrets by the names of their fields, under one pair of `redact` and `reveal` lists. */
export class Redactor {
  private readonly names = new LRUCache<string, NameInfo>({ max: 2048 });
  private errorRedactor: Redactor | undefined;
  /** Finds the names in `redact` and `reveal`, in any spelling. */
  private readonly listedStem: RegExp | undefined;
  /** The last result of `pairKeysOf`, since the rows of a list mostly have the same keys. */
  private lastPair: PairKeys = { keys: [], values: [], naming: [] };

  constructor(
    private readonly redact: readonly string[],
    private readonly reveal: readonly string[],
    private readonly keepsFaults = false,
  ) {
    const stems = [...redact, ...reveal].map((name) => Array.from(foldName(name)).join('[\\W_]*'));
    this.listedStem = stems.length > 0 ? new RegExp(stems.join('|'), 'i') : undefined;
  }

  /** For the body of an error, where `{ password: 'tooShort' }` is a message. */
  get forErrors(): Redactor {
    return (this.errorRedactor ??= new Redactor(this.redact, this.reveal, true));
  }

  /** @param inherited The `inside` of the secrecy of the object that has this field. */
  secrecyOf(name: string, inherited?: Secrecy): Secrecy | undefined {
    const info = this.infoOf(name);
    const { secrecy } = info;
    if (!inherited || info.isDescriptive || secrecy === REVEALED || secrecy === SECRET) return secrecy;
    return inherited === SECRET || !secrecy?.inside ? inherited : secrecy;
  }

  /** The secrecy that one field of a pair, such as `key: 'SMTP_PASSWORD'`, gives the pair's value. */
  secrecyGivenBy(role: PairRole | undefined, content: unknown): Secrecy | undefined {
    if (role === 'flag') return content === true ? secrecyAsPair(SECRET, '', role) : undefined;
    if (!role || role === 'value' || typeof content !== 'string' || content.length > MAX_NAME_LENGTH)
      return undefined;
    // The names are data, so there may be too many to remember.
    if (!mayNameSecret(content) && !this.listedStem?.test(content)) return undefined;
    const secrecy = this.secrecyOf(content);
    return secrecy && secrecy !== REVEALED ? secrecyAsPair(secrecy, content, role) : secrecy;
  }

  private pairKeysOf(keys: string[]): PairKeys {
    const last = this.lastPair.keys;
    let isAlike = last.length === keys.length;
    for (let index = 0; isAlike && index < keys.length; index++) isAlike = keys[index] === last[index];
    if (isAlike) return this.lastPair;
    const fields = keys.map((key) => ({ key, role: this.infoOf(key).pairRole }));
    const values = fields.filter(({ role }) => role === 'value').map(({ key }) => key);
    return (this.lastPair = { keys, values, naming: fields.filter(({ role }) => role && role !== 'value') });
  }

  /** The strictest secrecy that the other fields of a pair give its value. */
  secrecyOfPair(pair: Record<string, unknown>, keys: string[]): Secrecy | undefined {
    const { values, naming } = this.pairKeysOf(keys);
    // A `name` hides no number, so the rows of a chart are spared the search.
    const isNumber = values.length === 1 && typeof pair[values[0]!] === 'number';
    let given: Secrecy | undefined;
    for (const { key, role } of naming)
      if (!isNumber || role !== 'name') given = stricter(given, this.secrecyGivenBy(role, pair[key]));
    return given;
  }

  /** Returns a function that gives the secrecy of each field of a plain object. */
  secreciesIn(record: Record<string, unknown>, inherited?: Secrecy): (name: string) => Secrecy | undefined {
    let pair: { given: Secrecy | undefined } | undefined;
    return (name) => {
      const { secrecy, pairRole } = this.infoOf(name);
      const own = inherited ? this.secrecyOf(name, inherited) : secrecy;
      if (pairRole !== 'value') return own;
      pair ??= { given: this.secrecyOfPair(record, Object.keys(record)) };
      return secrecyOfValue(own, pair.given);
    };
  }

  infoOf(name: string): NameInfo {
    let info = this.names.peek(name);
    if (!info) {
      info = this.classify(name);
      if (name.length <= 64) this.names.set(name, info);
    }
    return info;
  }

  private classify(name: string): NameInfo {
    const words = wordsOf(name);
    const folded = foldName(name);
    const isNamed = (listed: string): boolean => foldName(listed) === folded;
    const isAdded = (listed: string): boolean => isNamed(listed) || words.endsWith(` ${wordsOf(listed)}`);
    const secrecy = this.redact.some(isAdded) ? SECRET : secrecyOfWords(words);
    return {
      secrecy: this.reveal.some(isNamed) ? REVEALED : secrecy,
      isDescriptive: isDescriptive(words),
      pairRole: pairRoleOf(words),
    };
  }

  hides(text: string, secrecy: Secrecy | undefined): boolean {
    return secrecy !== undefined && secrecy.hidesText(text) && !(this.keepsFaults && readsAsFault(text));
  }

  /** Returns `[redacted]` if the text is a secret, and otherwise hides the secrets in its JSON, URLs or assignments. */
  text(text: string, secrecy?: Secrecy, depth = 0): string {
    if (secrecy) {
      if (this.hides(text, secrecy)) return REDACTED;
      if (secrecy === REVEALED) return text;
    }
    if (text.length < MIN_SEARCHED_LENGTH) return text;
    const first = text.charCodeAt(0);
    // `{`, `[`, white space or a byte order mark. Few strings get as far as the regular expression.
    if ((first === 123 || first === 91 || first <= 32 || first === 0xfeff) && STARTS_AS_JSON.test(text))
      return depth > MAX_TEXT_DEPTH ? REDACTED : redactJsonText(text, this, depth);
    const shown = mayAssignSecret(text) ? redactAssignments(text, this.assigned) : text;
    return text.includes('//') && text.includes('@') ? shown.replace(URL_PASSWORD, `$1${REDACTED}`) : shown;
  }

  private readonly assigned = (name: string, value: string): string =>
    this.secrecyOf(name)?.hidesText(value) ? REDACTED : value;

  number<T extends number | bigint>(value: T, secrecy: Secrecy | undefined): T | typeof REDACTED {
    return secrecy?.hidesNumber(value) ? REDACTED : value;
  }

  /**
   * A redacted deep copy of plain JSON.
   *
   * @example redactor.json({ user: { password: 'x' } }) // { user: { password: '[redacted]' } }
   */
  json(value: unknown, secrecy?: Secrecy): unknown {
    if (typeof value === 'string') return this.text(value, secrecy);
    if (typeof value === 'number') return this.number(value, secrecy);
    if (Array.isArray(value)) return value.map((item) => this.json(item, secrecyOfItems(secrecy)));
    if (!isRecord(value)) return value;
    // The spread makes `__proto__` an own key, so that assigning to it is safe.
    const copy = { ...value };
    const secrecyOf = this.secreciesIn(value, secrecy?.inside);
    for (const name of Object.keys(value)) copy[name] = this.json(copy[name], secrecyOf(name));
    return copy;
  }
}

const redactors = new Map<string, Redactor>();

/** Tools with the same lists share one redactor, and with it what has been worked out for their outputs. */
export function redactorFor(redact: readonly string[] = [], reveal: readonly string[] = []): Redactor {
  const key = JSON.stringify([redact, reveal]);
  return cached(redactors, key, () => new Redactor(redact, reveal));
}
