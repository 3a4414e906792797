import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

if (!process.env.COMPAT_DIR) throw new Error('Start these checks with `npm run compat`.');

export const WORK = resolve(process.env.COMPAT_DIR);
export const CLONE = join(WORK, 'clone');
export const TARBALL = join(WORK, 'nestjs-mcp-tools.tgz');

export const read = (...path) => readFileSync(join(...path), 'utf8');
export const readJson = (...path) => JSON.parse(read(...path));

/** Writes text as it is, and anything else as JSON. */
export function write(folder, name, content) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}

export function emptyFolder(...path) {
  const folder = resolve(WORK, ...path);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return folder;
}
