import type { ServerContext } from '@modelcontextprotocol/server';
import { callerIdOf } from '../auth/caller.js';
import { bodyOf } from '../http/body.js';
import { McpToolError } from '../mcp-tool.error.js';
import { ErrorCode, refuse } from '../protocol/answer.js';
import { argumentsOf, type Message } from '../protocol/message.js';
import { parseJson } from '../protocol/parse-json.js';
import { sdk } from '../protocol/sdk.js';
import { sha256 } from '../utils/sha256.js';
import { canonicalJson } from '../utils/values.js';
import type { Call } from '../call/call.js';

/** Each question so far, by key: the digest of what was asked, and the answer once there is one. */
export type Transcript = Record<string, { asked: string; answer?: unknown }>;

const LIFETIME_SECONDS = 600;

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value));
}

/** Whose keys and state these are. Callers without an id would all be one, so they are refused. */
export function requireCallerId(call: Call): string {
  const id = callerIdOf(call.server.options, call.request);
  if (id !== undefined) return id;
  const message =
    'This call needs a caller with an id, and the server found none (see its callerIdOf option).';
  throw new McpToolError('PERMISSION_DENIED', message);
}

/** What the call asked for, read again from its bytes: by now guards, pipes and the method may have changed it. */
function asSent({ channel: { request } }: Call): unknown {
  const { params } = parseJson(bodyOf(request) as Buffer) as Message;
  // The query may hold forwarded arguments.
  return [params.uri, argumentsOf(params.arguments), /\?.*/s.exec(request.url ?? '')?.[0]];
}

const invalidState = (): Error =>
  refuse(200, ErrorCode.invalidParams, 'Invalid or expired requestState. Make the call again without it.');

export interface StateCodec {
  seal(transcript: Transcript): Promise<string>;
  open(state: unknown): Promise<Transcript>;
}

/** Signs state that is good for ten minutes, for this caller, method and arguments alone. */
export function stateCodec(call: Call): StateCodec {
  const { server, operation } = call;
  const { secret } = server.options;
  if (!secret && call.params.requestState !== undefined) throw invalidState();
  if (!secret)
    throw new Error(
      'Asking the client needs signed state. Give McpModule a `secret`, the same on every replica.',
    );
  const owner = call.request.user ? requireCallerId(call) : callerIdOf(server.options, call.request);
  const binding = digestOf([server.key, operation.kind, operation.name, owner, asSent(call)]);
  const codec = sdk().createRequestStateCodec<Transcript>({
    // Derived, so that nothing else that the secret signs can pass as state.
    key: digestOf(['request state', secret]),
    ttlSeconds: LIFETIME_SECONDS,
    bind: () => binding,
  });
  const unused = {} as ServerContext;
  return {
    seal: (transcript) => codec.mint(transcript, unused),
    open: (state) =>
      codec.verify(typeof state === 'string' ? state : '', unused).catch(() => {
        throw invalidState();
      }),
  };
}
