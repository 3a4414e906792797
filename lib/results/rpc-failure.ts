import { type Answer, errorAnswer, ErrorCode, refusalCode } from '../protocol/answer.js';
import type { Failure, ResultContext } from './presenter.js';

/** Bounds the time that a template's pattern can take, and what a refusal repeats. */
export const MAX_URI_LENGTH = 2048;
const LEGACY_RESOURCE_NOT_FOUND = -32002;

/** Only a tool's result can say that it is an error. Resources, prompts and completions use JSON-RPC's. */
export function rpcFailure(
  { code, message, status }: Failure,
  { modern, params }: Pick<ResultContext, 'modern' | 'params'>,
): Answer {
  const isMissingResource = status === 404 && typeof params.uri === 'string';
  let number = refusalCode(status, modern);
  if (status >= 500) number = ErrorCode.internal;
  else if (isMissingResource && !modern) number = LEGACY_RESOURCE_NOT_FOUND;
  else if (status === 404 || code === 'INVALID_ARGUMENTS') number = ErrorCode.invalidParams;
  const data = isMissingResource ? { uri: String(params.uri).slice(0, MAX_URI_LENGTH) } : undefined;
  return errorAnswer(200, { code: number, message: `${code}: ${message}`, data }, code);
}

export const RESOURCE_NOT_FOUND: Failure = { code: 'NOT_FOUND', message: 'Resource not found.', status: 404 };
