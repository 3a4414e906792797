import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { bundle } from './bundle.mjs';
import { buildExplorerUi } from './explorer-ui.mjs';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const compile = (...args) => execFileSync(process.execPath, [tsc, '-p', ...args], { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
compile('tsconfig.json', '--emitDeclarationOnly');
await bundle('dist/esm');
compile('tsconfig.cjs.json');
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
writeFileSync(
  'dist/cjs/explorer/ui-bundle.js',
  `module.exports = ${JSON.stringify(buildExplorerUi(process.cwd()))};\n`,
);
for (const name of ['collection.json', 'schema.json'])
  cpSync(`lib/schematics/${name}`, `dist/cjs/schematics/${name}`);
