import { ErrorCode, refuse } from './answer.js';

const MAX_DEPTH = 64;
const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\{}[]');

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Measured on the bytes, so that a body of nothing but brackets is refused before it is built. */
function isTooDeep(bytes: Uint8Array): boolean {
  let depth = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      while (++at < bytes.length && bytes[at] !== QUOTE) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (++depth > MAX_DEPTH) return true;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      depth--;
    }
  }
  return false;
}

export function parseJson(bytes: Uint8Array): unknown {
  if (isTooDeep(bytes)) {
    throw refuse(400, ErrorCode.invalidRequest, `The message is nested more than ${MAX_DEPTH} levels deep.`);
  }
  try {
    return JSON.parse(utf8.decode(bytes));
  } catch {
    throw refuse(400, ErrorCode.parse, 'Parse error: the body is not valid JSON in UTF-8.');
  }
}
