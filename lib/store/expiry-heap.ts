export interface Expiring {
  expiresAt: number;
  /** The entry's index in the heap, so that removing it needs no search. */
  position: number;
}

/** A binary heap of entries, ordered by expiry. Each operation takes logarithmic time. */
export class ExpiryHeap<T extends Expiring> {
  private readonly entries: T[] = [];

  get earliest(): T | undefined {
    return this.entries[0];
  }

  insert(entry: T): void {
    this.settle(entry, this.entries.length);
  }

  remove(entry: T): void {
    const last = this.entries.pop();
    if (last && last !== entry) this.settle(last, entry.position);
  }

  /** Moves the gap at `position` up or down to where `entry` belongs, and fills it. */
  private settle(entry: T, position: number): void {
    for (let next = this.displaced(entry, position); next; next = this.displaced(entry, position)) {
      const vacated = next.position;
      this.place(next, position);
      position = vacated;
    }
    this.place(entry, position);
  }

  /** The neighbour that would be out of order if `entry` stood at `position`. */
  private displaced(entry: T, position: number): T | undefined {
    const parent = position > 0 ? this.entries[(position - 1) >> 1] : undefined;
    if (parent && parent.expiresAt > entry.expiresAt) return parent;
    const left = this.entries[2 * position + 1];
    const right = this.entries[2 * position + 2];
    const child = left && right && right.expiresAt < left.expiresAt ? right : left;
    return child && child.expiresAt < entry.expiresAt ? child : undefined;
  }

  private place(entry: T, position: number): void {
    this.entries[position] = entry;
    entry.position = position;
  }
}
