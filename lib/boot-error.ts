/** A mistake in the app's declarations. The message names the place and the fix. */
export class BootError extends Error {
  override readonly name = 'McpBootError';
}

/** Puts `place` in front of whatever `step` throws. */
export async function explainAt<T>(place: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    throw new BootError(`${place}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
  }
}
