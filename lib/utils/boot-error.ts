/** A mistake in the app's declarations. The message names the place and the fix. */
export class BootError extends Error {
  override readonly name = 'McpBootError';
}

/** What was thrown, with `place` in front. */
function faultAt(place: string, cause: unknown): BootError {
  return new BootError(`${place}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
}

/** As `explainAt`, for a step that does not wait. */
export function checkAt<T>(place: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    throw faultAt(place, cause);
  }
}

export async function explainAt<T>(place: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    throw faultAt(place, cause);
  }
}
