import type { classifyInboundRequest } from '@modelcontextprotocol/server';
import { isRecord } from '../utils/values.js';
import { sdk } from './sdk.js';

type Classification =
  | Extract<ReturnType<typeof classifyInboundRequest>, { kind: 'reject' }>
  | { kind: 'legacy' }
  | { kind: 'modern'; revision: string | undefined };

const MAX_REMEMBERED = 1000;
const MAX_ENVELOPE_LENGTH = 1024;

const PROTOCOL_KEY = 'io.modelcontextprotocol/';

const accepted = new Map<string, Classification>();

const isIdentifier = (value: unknown): boolean => typeof value === 'string' || Number.isSafeInteger(value);

/**
 * All that the SDK's verdict on a request depends on, where the rest has the one shape that it accepts. What differs
 * from call to call is left out: the id, the progress token, and keys of `_meta` that are not the protocol's.
 */
function envelopeOf(
  body: unknown,
  version: string | undefined,
  methodHeader: string | undefined,
): string | undefined {
  if (!isRecord(body) || Object.keys(body).length !== 4) return undefined;
  const { jsonrpc, id, method, params } = body;
  if (jsonrpc !== '2.0' || !isIdentifier(id) || typeof method !== 'string' || !isRecord(params))
    return undefined;
  const { _meta: meta = {} } = params;
  if (!isRecord(meta) || !(meta.progressToken === undefined || isIdentifier(meta.progressToken)))
    return undefined;
  const judged: unknown[] = [version, methodHeader, method];
  for (const key in meta) if (key.startsWith(PROTOCOL_KEY)) judged.push(key, meta[key]);
  const envelope = JSON.stringify(judged);
  return envelope.length <= MAX_ENVELOPE_LENGTH ? envelope : undefined;
}

/**
 * The SDK's verdict on a message. It parses the message up to three times, which is a tenth of a small call, and a
 * client sends the same envelope again and again, so one that it has accepted is not put to it a second time.
 */
export function classify(
  body: unknown,
  version: string | undefined,
  methodHeader: string | undefined,
): Classification {
  const envelope = envelopeOf(body, version, methodHeader);
  const known = envelope && accepted.get(envelope);
  if (known) return known;
  const verdict = sdk().classifyInboundRequest({
    httpMethod: 'POST',
    protocolVersionHeader: version,
    mcpMethodHeader: methodHeader,
    body,
  });
  if (verdict.kind === 'reject') return verdict;
  const era: Classification =
    verdict.kind === 'modern'
      ? { kind: 'modern', revision: verdict.classification.revision }
      : { kind: 'legacy' };
  if (accepted.size >= MAX_REMEMBERED) accepted.clear();
  if (envelope) accepted.set(envelope, era);
  return era;
}
