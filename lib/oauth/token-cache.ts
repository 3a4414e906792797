import { LRUCache } from 'lru-cache';

const MAX_TOKENS = 10_000;
/** A JWT can be as long as a header, so the count alone would not bound the memory. */
const MAX_CHARACTERS = 16_000_000;

/** Tokens that have been verified, so that a caller's next request skips that work. */
export class TokenCache<T extends { expiresAt: number }> {
  readonly #entries = new LRUCache<string, T>({
    max: MAX_TOKENS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (_entry, token) => token.length,
  });

  get(token: string): T | undefined {
    const entry = this.#entries.get(token);
    return entry && Date.now() < entry.expiresAt ? entry : undefined;
  }

  set(token: string, entry: T): T {
    this.#entries.set(token, entry);
    return entry;
  }
}
