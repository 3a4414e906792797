import type { Call } from '../call/call.js';
import { isReadOnly, type ServerRuntime } from '../call/operation.js';
import { type Reader, readerOf } from '../call/reader.js';
import type { Answer } from '../protocol/answer.js';
import type { Tool } from '../registry/tool.js';
import { dataAnswer } from '../results/data-answer.js';
import type { Failure } from '../results/presenter.js';
import type { JsonObject } from '../schema/model/types.js';
import { memoryStore } from '../store/memory-store.js';
import { createQuota } from '../store/quota.js';
import { logUnexpected } from '../utils/logger.js';
import { checkOf, type Cursor, shortDigest, writeCursor } from './cursor.js';
import { dividedText } from './cut.js';
import { PieceStore } from './piece-store.js';
import { contentOf, type LinkedPiece, linkedPieces, nextPiece, withMore } from './present-pieces.js';

/** What `_more` and `_note` may take, without the cursor. */
const MORE_CHARS = 450;
/** What a cursor takes, without the tool's name and the call. */
const CURSOR_CHARS = 40;
/** A model has to copy the cursor, so longer arguments stay on the server. */
const MAX_RERUN_CALL_BYTES = 600;

export const UNKNOWN_CURSOR: Failure = {
  code: 'NOT_FOUND',
  message: 'This cursor has expired, or is not one that was given to you. Copy `_more.cursor` exactly.',
  status: 404,
};
const CHANGED =
  'The data has changed since the previous piece, so rows may be repeated or missing. Call the tool again to start over.';

/** The call that a result came from. */
export interface Origin {
  tool: Tool;
  /** Its arguments and `fields`, as JSON text. */
  call: string;
  reader: Reader;
}

export const mayRunAgain = (tool: Tool): boolean => isReadOnly(tool) && !tool.keyed;

const keptData = (piece: LinkedPiece, tool: string, id: string): JsonObject =>
  piece.next ? withMore(piece, writeCursor({ tool, position: piece.next, id })) : piece.value;

function localStore(): PieceStore {
  const store = memoryStore();
  return new PieceStore(store, createQuota(store));
}

/** Cuts the results of one server, and gives their later pieces. */
export class LongResults {
  private readonly shared?: PieceStore;
  /** For a tool that must not run again, where there is no store or it has no room. */
  private local?: PieceStore;

  constructor(
    { options, quota }: ServerRuntime,
    private readonly maxChars: number,
  ) {
    this.shared = options.store && new PieceStore(options.store, quota!);
  }

  /**
   * The first piece of an answer. Returns the whole answer if it fits, or if the rest could be neither stored nor
   * rerun.
   */
  async first(answer: Answer, origin: Origin): Promise<Answer> {
    const { readData, otherBlocks, chars } = contentOf(answer);
    if (chars <= this.maxChars) return answer;
    const data = readData();
    const fitsCursor = Buffer.byteLength(origin.call) <= Math.min(MAX_RERUN_CALL_BYTES, this.maxChars / 5);
    const first =
      (this.shared && (await this.keep(this.shared, data, origin))) ??
      (mayRunAgain(origin.tool) && fitsCursor
        ? await this.cutAnew(data, origin)
        : await this.keep((this.local ??= localStore()), data, origin));
    return first ? dataAnswer(first, otherBlocks) : answer;
  }

  /** Finds the call whose result was kept. `read` is for when that call's guards have passed again. */
  async open(
    { tool, position, id }: Cursor & { id: string },
    fields: string[] | undefined,
  ): Promise<{ call: string; read(this: void, call: Call): Promise<Answer> } | undefined> {
    for (const store of [this.local, this.shared]) {
      const kept = await store?.callOf(id);
      if (kept?.tool !== tool) continue;
      const read = async (call: Call): Promise<Answer> => {
        const isOwn = kept.readerId === readerOf(call).id;
        const piece = isOwn && (await nextPiece(store!.read(id, position), this.roomFor(tool), fields));
        call.replayed = Boolean(piece);
        return piece ? dataAnswer(keptData(piece, tool, id)) : call.failed(UNKNOWN_CURSOR);
      };
      return { call: kept.call, read };
    }
    return undefined;
  }

  /** A piece of a result that was just made, for a tool that runs again for each. */
  async cutAnew(data: JsonObject, origin: Origin, from?: Cursor, fields?: string[]): Promise<JsonObject> {
    const { call, reader } = origin;
    const tool = origin.tool.name;
    const room = this.roomFor(tool, call);
    const digest = shortDigest(dividedText(data, room));
    const piece = await nextPiece(linkedPieces(data, room, from?.position), room, fields);
    const note = from && from.rerun?.digest !== digest && { _note: CHANGED };
    if (!piece?.next) return { ...piece?.value, ...note };
    const check = checkOf(tool, piece.next, { call, digest }, reader);
    const cursor = writeCursor({ tool, position: piece.next, rerun: { call, digest, check } });
    return { ...withMore(piece, cursor), ...note };
  }

  private async keep(store: PieceStore, data: JsonObject, origin: Origin): Promise<JsonObject | undefined> {
    const { call, reader } = origin;
    const tool = origin.tool.name;
    const [first, ...rest] = [...linkedPieces(data, this.roomFor(tool))].map((piece, at): LinkedPiece => ({
      ...piece,
      position: [at],
      next: piece.next && [at + 1],
    }));
    const id = await store
      .keep({ tool, call, readerId: reader.id }, rest, reader.owner)
      .catch((error: unknown) => {
        logUnexpected('Storing the rest of a long result', error);
      });
    return id ? keptData(first!, tool, id) : undefined;
  }

  private roomFor(tool: string, call = ''): number {
    const cursorChars = CURSOR_CHARS + tool.length + Math.ceil((Buffer.byteLength(call) * 4) / 3);
    const room = this.maxChars - Math.min(MORE_CHARS, this.maxChars * 0.3) - cursorChars;
    return Math.floor(Math.max(room, this.maxChars / 4));
  }
}
