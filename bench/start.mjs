import { execFileSync, execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';
import ts from 'typescript';
import { bundle } from '../scripts/bundle.mjs';

process.chdir(import.meta.dirname);
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
const versionOf = (folder) => existsSync(folder) && manifestOf(folder).version;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  execSync('npm ci --no-audit --no-fund --loglevel=error', { stdio: 'inherit' });
}

// Built into place, not linked: through a link the library would load the root's Nest beside this folder's.
const installed = 'node_modules/nestjs-mcp-tools';
rmSync(installed, { recursive: true, force: true });
await bundle(resolve(installed, 'dist/esm'));
cpSync('../package.json', `${installed}/package.json`);
for (const name of Object.keys(manifestOf('..').dependencies)) {
  // As npm would, share the copy that is already here.
  if (versionOf(`node_modules/${name}`) === versionOf(`../node_modules/${name}`)) continue;
  const link = `${installed}/node_modules/${name}`;
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(`${import.meta.dirname}/../node_modules/${name}`, link, 'junction');
}

execFileSync(process.execPath, ['../node_modules/typescript/bin/tsc', '--noCheck'], { stdio: 'inherit' });

// One app is compiled again, with the compiler plugin.
const plugin = resolve(installed, 'plugin.cjs');
await build({
  input: '../lib/plugin/index.ts',
  platform: 'node',
  external: ['typescript'],
  output: { file: plugin, format: 'cjs' },
});
const { options } = ts.getParsedCommandLineOfConfigFile('tsconfig.json', {}, ts.sys);
const program = ts.createProgram([resolve('apps/typed.ts')], options);
const before = [(await import(pathToFileURL(plugin).href)).before({}, program)];
program.emit(program.getSourceFile(resolve('apps/typed.ts')), undefined, undefined, false, { before });

await import('./dist/main.js');
