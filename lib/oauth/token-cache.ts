const MAX_TOKENS = 10_000;

/** What was learnt about valid tokens, so that a caller's next request is spared the work. */
export class TokenCache<T extends { expiresAt: number }> {
  readonly #entries = new Map<string, T>();

  get(token: string): T | undefined {
    const entry = this.#entries.get(token);
    if (!entry || Date.now() < entry.expiresAt) return entry;
    this.#entries.delete(token);
    return undefined;
  }

  set(token: string, entry: T): T {
    // Starting afresh costs each caller one more check, and needs no bookkeeping on a hit.
    if (this.#entries.size >= MAX_TOKENS) this.#entries.clear();
    this.#entries.set(token, entry);
    return entry;
  }
}
