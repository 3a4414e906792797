import { execFileSync, execSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';

process.chdir(import.meta.dirname);
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const compile = (...args) =>
  execFileSync(process.execPath, ['../node_modules/typescript/bin/tsc', '--noCheck', ...args], {
    stdio: 'inherit',
  });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  execSync('npm ci --no-audit --no-fund --loglevel=error', { stdio: 'inherit' });
}

// Built into place, not linked: through a link the library would load the root's Nest beside this folder's.
const installed = 'node_modules/nestjs-mcp-tools';
rmSync(installed, { recursive: true, force: true });
compile('-p', '..', '--outDir', `${installed}/dist/esm`);
cpSync('../package.json', `${installed}/package.json`);
for (const name of Object.keys(JSON.parse(readFileSync('../package.json', 'utf8')).dependencies)) {
  const link = `${installed}/node_modules/${name}`;
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(`${import.meta.dirname}/../node_modules/${name}`, link, 'junction');
}

compile('-p', '.');
await import('./dist/main.js');
