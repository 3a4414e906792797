import { spawn, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

/** Runs a TypeScript file in a process of its own, on the library's source. */
export function spawnSource(file: string, args: string[] = [], env: object = {}): ChildProcess {
  const hooks = pathToFileURL(join(__dirname, 'typescript-hooks.mjs')).href;
  return spawn(process.execPath, ['--import', hooks, file, ...args], { env: { ...process.env, ...env } });
}
