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
  if (chunk instanceof Uint8Array || Buffer.isBuffer(chunk)) this[RECORDING].chunks.push(chunk);
  else if (typeof chunk === 'string') {
    this[RECORDING].chunks.push(
      Buffer.from(chunk, typeof encoding === 'string' ? (encoding as 'utf8') : 'utf8'),
    );
  }
  const callback = args.at(-1);
  if (typeof callback === 'function') process.nextTick(callback);
  return true;
}

function end(this: Recorded, ...args: unknown[]): Recorded {
  if (this.writableEnded) return this;
  write.apply(this, args);
  this.finished = true;
  process.nextTick(announceEnd, this);
  return this;
}

function announceEnd(response: Recorded): void {
  response[RECORDING].onEnd?.();
  response.emit('finish');
  response.emit('close');
}

/** A real `ServerResponse` that keeps what the app writes to it and sends nothing. */
export class Recording {
  readonly raw: ServerResponse;
  readonly chunks: Uint8Array[] = [];
  onEnd?: () => void;

  constructor(request: IncomingMessage, prototype: object) {
    // Own properties, because Express puts its prototype on whatever it is handed.
    const raw = constructOn<ServerResponse>(ServerResponse, prototype, request) as Recorded;
    raw[RECORDING] = this;
    raw.write = write;
    raw.end = end;
    raw.destroy = destroy;
    raw.sendDate = false;
    this.raw = raw;
  }

  get ended(): boolean {
    return this.raw.writableEnded;
  }

  /** Whether middleware has put itself between the app and what is written. */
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

  /** Waits for a write that hooks may delay, but not for one that never comes. */
  async settled(withinMs: number): Promise<boolean> {
    if (this.ended) return true;
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, withinMs, false);
      this.onEnd = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }

  /** Ends it, so that the app's loggers and `finish` listeners see how the call went. */
  close(status: number): void {
    this.onEnd = undefined;
    if (this.ended) return;
    if (!this.raw.headersSent) this.raw.statusCode = status;
    this.raw.end();
  }
}

function destroy(this: Recorded): Recorded {
  this.statusCode = 500;
  return end.call(this);
}
