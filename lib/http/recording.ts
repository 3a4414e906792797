import { type IncomingMessage, ServerResponse } from 'node:http';
import { parseJsonOrKeep } from '../utils/values.js';

const RECORDING = Symbol('recording');
type Recorded = ServerResponse & { [RECORDING]: Recording };

type Constructor = new (argument: unknown) => unknown;

const constructors = new WeakMap<object, Constructor>();

/**
 * Builds one of Node's HTTP objects straight onto a platform's prototype. Changing the prototype afterwards, or
 * `Reflect.construct`, gives each object a shape of its own, which is many times slower.
 */
export function constructOn<T>(base: new (argument: never) => T, prototype: object, argument: unknown): T {
  let Built = constructors.get(prototype);
  if (!Built) {
    const build = function (this: unknown, given: unknown): void {
      Reflect.apply(base, this, [given]);
    };
    build.prototype = prototype;
    constructors.set(
      prototype,
      (Built = prototype === base.prototype ? (base as Constructor) : (build as unknown as Constructor)),
    );
  }
  return new Built(argument) as T;
}

function write(this: Recorded, ...args: unknown[]): boolean {
  const [chunk, encoding] = args;
  if (!this.headersSent) this.writeHead(this.statusCode);
  if (chunk instanceof Uint8Array || Buffer.isBuffer(chunk)) this[RECORDING].keep(chunk);
  else if (typeof chunk === 'string')
    this[RECORDING].keep(Buffer.from(chunk, typeof encoding === 'string' ? (encoding as 'utf8') : 'utf8'));
  const callback = args.at(-1);
  if (typeof callback === 'function') process.nextTick(callback);
  return !this[RECORDING].isTooLarge;
}

function end(this: Recorded, ...args: unknown[]): Recorded {
  if (this.writableEnded) return this;
  write.apply(this, args);
  this.finished = true;
  process.nextTick(announceEnd, this[RECORDING]);
  return this;
}

function destroy(this: Recorded): Recorded {
  this.statusCode = 500;
  return end.call(this);
}

function announceEnd(recording: Recording): void {
  recording.onEnd?.(recording);
  recording.raw.emit('finish');
  recording.disconnect();
}

/** How long the app's hooks may take to end a response, for example while they save a session. */
const END_WITHIN_MS = 10_000;

export const neverEnded = (): Error =>
  new Error(`The app's middleware or hooks did not end the response within ${END_WITHIN_MS} ms.`);

/** A chunk takes far more memory than its few bytes. */
const MIN_BYTES_PER_CHUNK = 16;

/** A real `ServerResponse` that keeps what the app writes to it and sends nothing. */
export class Recording {
  readonly raw: ServerResponse;
  readonly chunks: Uint8Array[] = [];
  /** Never assign a function literal to it: V8 puts such a function in the old heap, and all of the call with it. */
  onEnd?: (recording: Recording) => void;
  /** How many more bytes may be written. Past that the response closes, as if its client had left. */
  bytesLeft = Infinity;
  private isClosed = false;

  constructor(request: IncomingMessage, prototype: object) {
    // Own properties, because Express puts its prototype on whatever it is handed.
    const raw = constructOn<ServerResponse>(ServerResponse, prototype, request) as Recorded;
    raw[RECORDING] = this;
    raw.write = write;
    raw.end = end;
    raw.destroy = destroy;
    raw.sendDate = false;
    // Node keeps the headers that `writeHead` is given only if one was set before.
    raw.setHeader('date', '');
    raw.removeHeader('date');
    this.raw = raw;
  }

  get ended(): boolean {
    return this.raw.writableEnded;
  }

  get isTooLarge(): boolean {
    return this.bytesLeft < 0;
  }

  keep(chunk: Uint8Array): void {
    if (this.isTooLarge || chunk.length === 0) return;
    this.bytesLeft -= Math.max(chunk.length, MIN_BYTES_PER_CHUNK);
    if (this.bytesLeft >= 0) return void this.chunks.push(chunk);
    this.chunks.length = 0;
    process.nextTick(() => this.disconnect());
  }

  /** Whether middleware has replaced `write` or `end`, and so may change what is sent. */
  get isWrapped(): boolean {
    return this.raw.write !== write || this.raw.end !== end;
  }

  get text(): string {
    return Buffer.concat(this.chunks).toString();
  }

  /** What was written, parsed where it is JSON. */
  get body(): unknown {
    const { text } = this;
    return text === '' ? undefined : parseJsonOrKeep(text);
  }

  /** Waits for the response to end, which the app's hooks may delay. Returns false on a timeout. */
  async settled(withinMs = END_WITHIN_MS): Promise<boolean> {
    if (this.ended) return true;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, withinMs, false);
      this.raw.once('finish', () => {
        clearTimeout(timer);
        resolve(true);
      });
    });
  }

  /** For after `end()`. Where hooks delay it, waits as `settled` does, and closes a response that never ends. */
  ending(): Promise<boolean> | undefined {
    if (this.ended) return undefined;
    return this.settled().finally(() => this.ended || this.disconnect());
  }

  /** Emits `close`, once, as Node does when a response has ended or its client has left. */
  disconnect(): void {
    if (this.isClosed) return;
    this.isClosed = this.raw.destroyed = true;
    this.raw.emit('close');
  }
}
