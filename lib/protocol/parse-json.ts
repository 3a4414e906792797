import { JsonLimits } from '../utils/json-limits.js';
import { ErrorCode, refuse } from './answer.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function parseJson(bytes: Uint8Array): unknown {
  const excess = new JsonLimits().excessOf(bytes);
  if (excess) throw refuse(400, ErrorCode.invalidRequest, `The message ${excess}.`);
  try {
    return JSON.parse(utf8.decode(bytes));
  } catch {
    throw refuse(400, ErrorCode.parse, 'Parse error: the body is not valid JSON in UTF-8.');
  }
}
