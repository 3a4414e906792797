/** A mistake in the app's declarations. The message names the place and the fix. */
export class BootError extends Error {
  override readonly name = 'McpBootError';
}

/** Wraps an error in a `BootError` whose message starts with `place`. */
function faultAt(place: string, cause: unknown): BootError {
  return new BootError(`${place}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
}

/** Runs a step of the boot, and puts `place` in front of the message of any error. `explainAt` is the async form. */
export function checkAt<T>(place: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    throw faultAt(place, cause);
  }
}

/** Collects the mistakes of a boot, so that one error can list them all. */
export class Mistakes {
  private readonly found = new Map<string, BootError>();

  add(place: string, cause: unknown): void {
    const error = faultAt(place, cause);
    this.found.set(error.message, error);
  }

  /** Takes over the mistakes that an earlier part of the boot has listed. Any other error is thrown on. */
  adopt(error: unknown): void {
    if (!(error instanceof BootError)) throw error;
    const listed = error.cause instanceof AggregateError ? (error.cause.errors as BootError[]) : [error];
    for (const mistake of listed) this.found.set(mistake.message, mistake);
  }

  /** If the step throws, records the error and returns undefined. */
  during<T>(place: string, step: () => T): T | undefined {
    try {
      return step();
    } catch (cause) {
      this.add(place, cause);
      return undefined;
    }
  }

  assertNone(): void {
    const errors = [...this.found.values()];
    if (errors.length === 1) throw errors[0]!;
    if (errors.length === 0) return;
    const list = [...this.found.keys()].map((message) => `\n- ${message}`).join('');
    throw new BootError(`McpModule found ${errors.length} mistakes:${list}`, {
      cause: new AggregateError(errors),
    });
  }
}

export async function explainAt<T>(place: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    throw faultAt(place, cause);
  }
}
