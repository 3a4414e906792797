import { startAudit } from '../call/audit.js';
import type { CallRequest } from '../call/call.js';
import { type Reader, readerOf } from '../call/reader.js';
import { forRecheck } from '../call/recheck.js';
import { runCall } from '../call/run-call.js';
import { READ_MORE } from '../registry/names.js';
import type { Tool } from '../registry/tool.js';
import { dataAnswer } from '../results/data-answer.js';
import { type Failure, invalidArguments } from '../results/presenter.js';
import { toolFailure } from '../results/tool-results.js';
import type { JsonObject } from '../schema/model/types.js';
import { FIELDS_SCHEMA, readFields, refusedCall, unknownArgument } from '../server/built-in-tools.js';
import type { CallRunner, CallTarget } from '../server/call-target.js';
import { withViewer } from '../server/viewer.js';
import { logUnexpected } from '../utils/logger.js';
import { checkOf, type Cursor, readCall, readCursor, type Rerun } from './cursor.js';
import { type LongResults, mayRunAgain, UNKNOWN_CURSOR } from './long-results.js';
import { contentOf } from './present-pieces.js';

export const READ_MORE_LISTING = JSON.stringify({
  name: READ_MORE,
  description: 'Gives the next piece of a result that has `_more`. The last piece has none.',
  inputSchema: {
    type: 'object',
    properties: { cursor: { type: 'string', description: 'From `_more`' }, fields: FIELDS_SCHEMA },
    required: ['cursor'],
  },
  annotations: { readOnlyHint: true },
});

const STORE_FAILED: Failure = {
  code: 'UNAVAILABLE',
  message: 'The store did not answer. Try again.',
  status: 503,
};

type Fields = string[] | undefined;

function runAgain(
  results: LongResults,
  tool: Tool,
  cursor: Cursor & { rerun: Rerun },
  fields: Fields,
): CallTarget {
  const { position, rerun } = cursor;
  const first = readCall(rerun.call);
  if (!first || !mayRunAgain(tool)) return refusedCall(READ_MORE, UNKNOWN_CURSOR);
  let reader: Reader;
  const hooks: Partial<CallRequest> = {
    fields: readFields(first.fields).fields,
    instead(call) {
      reader = readerOf(call);
      return rerun.check === checkOf(tool.name, position, rerun, reader)
        ? undefined
        : call.failed(UNKNOWN_CURSOR);
    },
    async after(answer) {
      const origin = { tool, call: rerun.call, reader };
      return dataAnswer(await results.cutAnew(contentOf(answer).readData(), origin, cursor, fields));
    },
  };
  const run: CallRunner = (server, request, channel) => runCall(server, { ...request, ...hooks }, channel);
  return { operation: tool, args: first.args, isIndirect: true, run };
}

function readKept(
  results: LongResults,
  tool: Tool,
  cursor: Cursor & { id: string },
  fields: Fields,
): CallTarget {
  const run: CallRunner = async (server, request, channel) => {
    let failure = UNKNOWN_CURSOR;
    const kept = await results.open(cursor, fields).catch((error: unknown) => {
      logUnexpected('Reading the rest of a long result', error);
      failure = STORE_FAILED;
    });
    if (kept) {
      const { args } = readCall(kept.call)!;
      return runCall(
        server,
        { ...request, operation: forRecheck(server, tool), args, instead: kept.read },
        channel,
      );
    }
    const audit = startAudit(server, channel, 'tool', READ_MORE, {});
    const answer = await withViewer(server.gate, channel, async () => toolFailure(failure));
    audit?.(channel.request, answer.outcome);
    return answer;
  };
  return { operation: tool, args: {}, isIndirect: true, run };
}

/** Makes `read_more` a call of the cursor's own tool, so that all which protects that tool runs again. */
export function readMore(
  results: LongResults,
  sent: JsonObject,
  toolNamed: (name: string) => Tool | undefined,
): CallTarget {
  const { fields, failure = unknownArgument(sent, ['cursor', 'fields']) } = readFields(sent.fields);
  if (failure) return refusedCall(READ_MORE, failure);
  if (typeof sent.cursor !== 'string')
    return refusedCall(READ_MORE, invalidArguments('cursor must be the text in `_more.cursor`.'));
  const cursor = readCursor(sent.cursor);
  const tool = cursor && toolNamed(cursor.tool);
  if (!tool) return refusedCall(READ_MORE, UNKNOWN_CURSOR);
  return cursor.rerun ? runAgain(results, tool, cursor, fields) : readKept(results, tool, cursor, fields);
}
