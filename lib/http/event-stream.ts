import type { Writable } from 'node:stream';

export const EVENT_STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  // `no-transform` keeps compression middleware from holding events back.
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

const KEEP_ALIVE_MS = 15_000;
const MAX_UNREAD_BYTES = 64 * 1024;

const event = (json: string): string => `event: message\ndata: ${json}\n\n`;

/** The events of one answer. While the reader is behind, only the newest progress is kept, and logs are dropped. */
export class EventStream {
  private newestProgress?: string;
  private readonly keepAlive = setInterval(() => this.comment(), KEEP_ALIVE_MS).unref();

  constructor(private readonly raw: Writable) {
    raw.on('drain', () => this.newestProgress && this.progress(this.newestProgress));
    raw.on('close', () => clearInterval(this.keepAlive));
  }

  onClose(listener: () => void): void {
    this.raw.on('close', listener);
  }

  progress(json: string): void {
    this.newestProgress = this.offer(event(json)) ? undefined : json;
  }

  /** A keep-alive, which clients ignore. */
  comment(): void {
    this.offer(':\n\n');
  }

  log(json: string): void {
    this.offer(event(json));
  }

  /** For an event that must not be dropped. A reader that is far behind loses the stream, and so knows. */
  notify(json: string): void {
    if (!this.offer(event(json))) this.raw.destroy();
  }

  end(json: string): void {
    clearInterval(this.keepAlive);
    const last = this.newestProgress;
    this.newestProgress = undefined;
    this.raw.end((last ? event(last) : '') + event(json));
  }

  private offer(text: string): boolean {
    if (this.raw.destroyed || this.raw.writableLength > MAX_UNREAD_BYTES) return false;
    this.raw.write(text);
    return true;
  }
}
