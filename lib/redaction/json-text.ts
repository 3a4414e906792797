import type { Redactor } from './redactor.js';
import type { Secrecy } from './secret-names.js';

const [QUOTE, BACKSLASH, COLON, MINUS, ZERO, NINE, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] =
  Buffer.from('"\\:-09{}[]') as unknown as number[];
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

/**
 * Redacts JSON text without parsing it, so that all else stays as it was written: a 64-bit id, the spacing, a repeated
 * key. It also reads JSON lines and JSON that was cut off, at any depth.
 */
export function redactJsonText(text: string, redactor: Redactor, depth: number): string {
  const enclosing: (Secrecy | undefined)[] = [];
  /** What applies inside the innermost object or list, and to the next value. */
  let inside: Secrecy | undefined;
  let secrecy: Secrecy | undefined;
  const hasEscapes = text.includes('\\');
  // JSON inside a string needs escapes, and a URL needs slashes.
  const isNested = hasEscapes || text.includes('//');
  let redacted = '';
  let copiedTo = 0;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const start = at;
    let replacement: string | undefined;
    if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      enclosing.push(inside);
      secrecy = inside = secrecy?.inside;
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      secrecy = inside = enclosing.pop();
    } else if (code === QUOTE) {
      at = endOfString(text, start);
      let next = at + 1;
      while (text.charCodeAt(next) <= 32) next++;
      if (text.charCodeAt(next) === COLON) {
        secrecy = redactor.secrecyOf(unescaped(text.slice(start + 1, at), hasEscapes), inside);
      } else if (secrecy || isNested) {
        const value = unescaped(text.slice(start + 1, at), hasEscapes);
        const shown = redactor.text(value, secrecy, depth + 1);
        if (shown !== value) replacement = shown;
      }
    } else if (secrecy && (code === MINUS || (code >= ZERO! && code <= NINE!))) {
      NUMBER.lastIndex = start;
      const digits = NUMBER.exec(text)![0];
      at += digits.length - 1;
      const shown = redactor.number(Number(digits), secrecy);
      if (typeof shown === 'string') replacement = shown;
    }
    if (replacement === undefined) continue;
    redacted += text.slice(copiedTo, start) + JSON.stringify(replacement);
    copiedTo = at + 1;
  }
  return copiedTo === 0 ? text : redacted + text.slice(copiedTo);
}
