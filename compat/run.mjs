// Packs a clean clone of HEAD, and runs the checks of this folder against that package.
// `npm run compat -- releases` runs one file. With COMPAT_DIR set, the work stays there and a later run reuses the package.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const isKept = 'COMPAT_DIR' in process.env;
process.env.COMPAT_DIR ??= mkdtempSync(join(tmpdir(), 'compat-'));
const { CLONE, TARBALL, WORK } = await import('./support/workspace.mjs');
const { run } = await import('./support/processes.mjs');

const here = fileURLToPath(new URL('.', import.meta.url));
const asked = process.argv.slice(2).map((name) => `${name}.test.mjs`);
const files = asked.length > 0 ? asked : readdirSync(here).filter((name) => name.endsWith('.test.mjs'));

try {
  if (!existsSync(TARBALL)) {
    mkdirSync(WORK, { recursive: true });
    await run(WORK, 'git', 'clone', '--quiet', join(here, '..'), CLONE);
    await run(CLONE, 'npm', 'ci');
    const packed = await run(CLONE, 'npm', 'pack', '--silent');
    renameSync(join(CLONE, packed.trim()), TARBALL);
  }
  const flags = ['--test', '--test-concurrency=2', '--test-reporter=spec'];
  process.exitCode =
    spawnSync(process.execPath, [...flags, ...files], { cwd: here, stdio: 'inherit' }).status ?? 1;
} finally {
  if (!isKept) rmSync(WORK, { recursive: true, force: true });
}
