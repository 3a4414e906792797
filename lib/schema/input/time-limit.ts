import { type Context, createContext, Script } from 'node:vm';

let runner: { script: Script; context: Context } | undefined;

/** Runs synchronous code, and says whether it ended in time. Only `vm` can stop a regular expression that backtracks. */
export function endsWithin(timeout: number, run: () => void): boolean {
  const { script, context } = (runner ??= { script: new Script('run()'), context: createContext() });
  context.run = run;
  try {
    script.runInContext(context, { timeout });
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false;
    throw error;
  } finally {
    context.run = undefined;
  }
}
