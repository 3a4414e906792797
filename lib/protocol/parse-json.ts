import { isAscii } from 'node:buffer';
import { JsonLimits } from '../utils/json-limits.js';
import { ErrorCode, refuse } from './answer.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function parseJson(bytes: Buffer): unknown {
  const excess = new JsonLimits().excessOf(bytes);
  if (excess) throw refuse(400, ErrorCode.invalidRequest, `The message ${excess}.`);
  try {
    // ASCII is copied as it is, which is several times faster than decoding.
    return JSON.parse(isAscii(bytes) ? bytes.toString('latin1') : utf8.decode(bytes));
  } catch {
    throw refuse(400, ErrorCode.parse, 'Parse error: the body is not valid JSON in UTF-8.');
  }
}
