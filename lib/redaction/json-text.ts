import { type PairRole, secrecyOfValue } from './pairs.js';
import type { Redactor } from './redactor.js';
import { type Secrecy, secrecyOfItems, stricter } from './secrecy.js';

const [QUOTE, BACKSLASH, COLON, MINUS, ZERO, NINE, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, T] =
  Buffer.from('"\\:-09{}[]t') as unknown as number[];
const NUMBER = /-?[\d.eE+-]*/y;

/** The index of the quote that closes the string at `start`, or the text's length where it was cut off. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text.charCodeAt(at) !== QUOTE) at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
  return Math.min(at, text.length);
}

function unescaped(body: string, hasEscapes: boolean): string {
  try {
    return hasEscapes && body.includes('\\') ? (JSON.parse(`"${body}"`) as string) : body;
  } catch {
    return body;
  }
}

/** An object or a list that has been opened. */
interface Container {
  start: number;
  inside: Secrecy | undefined;
  hasPairValue: boolean;
}

/**
 * Redacts JSON text without parsing it, so that all else stays as it was written: a 64-bit id, the spacing, a repeated
 * key. It also reads JSON lines and JSON that was cut off, at any depth.
 *
 * @param knownPairs From a first pass: by where each pair starts, the secrecy of its value.
 */
export function redactJsonText(
  text: string,
  redactor: Redactor,
  depth: number,
  knownPairs?: Map<number, Secrecy>,
): string {
  const enclosing: Container[] = [];
  let container: Container = { start: -1, inside: undefined, hasPairValue: false };
  let pairs = knownPairs;
  let hasNameAfterValue = false;
  /** Those of the next value. */
  let secrecy: Secrecy | undefined;
  let role: PairRole | undefined;
  const hasEscapes = text.includes('\\');
  // JSON inside a string needs escapes, a URL slashes, and an assignment its sign.
  const isNested = hasEscapes || text.includes('//') || text.includes('=');
  let redacted = '';
  let copiedTo = 0;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const start = at;
    let replacement: string | undefined;
    let given: Secrecy | undefined;
    if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      enclosing.push(container);
      secrecy = code === OPEN_ARRAY ? secrecyOfItems(secrecy) : secrecy?.inside;
      container = { start, inside: secrecy, hasPairValue: false };
      role = undefined;
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      container = enclosing.pop() ?? { start, inside: undefined, hasPairValue: false };
      secrecy = container.inside;
      role = undefined;
    } else if (code === QUOTE) {
      at = endOfString(text, start);
      let next = at + 1;
      while (text.charCodeAt(next) <= 32) next++;
      if (text.charCodeAt(next) === COLON) {
        const name = unescaped(text.slice(start + 1, at), hasEscapes);
        ({ secrecy, pairRole: role } = redactor.infoOf(name));
        if (container.inside) secrecy = redactor.secrecyOf(name, container.inside);
        if (role === 'value') {
          container.hasPairValue = true;
          secrecy = secrecyOfValue(secrecy, pairs?.get(container.start));
        }
      } else if (secrecy || isNested || role) {
        const value = unescaped(text.slice(start + 1, at), hasEscapes);
        given = redactor.secrecyGivenBy(role, value);
        const shown = secrecy || isNested ? redactor.text(value, secrecy, depth + 1) : value;
        if (shown !== value) replacement = shown;
      }
    } else if (secrecy && (code === MINUS || (code >= ZERO! && code <= NINE!))) {
      NUMBER.lastIndex = start;
      const digits = NUMBER.exec(text)![0];
      at += digits.length - 1;
      const shown = redactor.number(Number(digits), secrecy);
      if (typeof shown === 'string') replacement = shown;
    } else if (role === 'flag' && code === T) given = redactor.secrecyGivenBy(role, true);
    if (given && !knownPairs) {
      pairs ??= new Map();
      pairs.set(container.start, stricter(pairs.get(container.start), given)!);
      hasNameAfterValue ||= container.hasPairValue;
    }
    if (replacement === undefined) continue;
    redacted += text.slice(copiedTo, start) + JSON.stringify(replacement);
    copiedTo = at + 1;
  }
  if (hasNameAfterValue) return redactJsonText(text, redactor, depth, pairs);
  return copiedTo === 0 ? text : redacted + text.slice(copiedTo);
}
