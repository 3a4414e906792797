import { Findings, type Path } from '../../model/problems.js';

/** The problems found in one validation, and the asynchronous rules that are still running. */
export class Validation extends Findings {
  /** The fields that were validated in another form than they came in. Collected only where this is set. */
  retyped: { path: Path; value: unknown }[] | undefined;
  private pending: Promise<unknown>[] | undefined;

  later<T>(promise: PromiseLike<T>, then: (value: T, path: Path) => void): void {
    const path = [...this.path];
    const settled = Promise.resolve(promise).then((value) => then(value, path));
    // If another rule throws first, nothing is left to await this one.
    settled.catch(() => undefined);
    (this.pending ??= []).push(settled);
  }

  /** Calls `finish` once every rule has answered: at once, if none is asynchronous. */
  whenSettled<T>(finish: () => T): T | Promise<T> {
    const waiting = this.pending;
    this.pending = undefined;
    return waiting ? Promise.all(waiting).then(() => this.whenSettled(finish)) : finish();
  }
}
