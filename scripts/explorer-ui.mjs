import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** The exports of lib/explorer/ui-bundle.js: the page's code as strings, which any bundler carries along. */
export function buildExplorerUi(root) {
  const build = (file) =>
    buildSync({
      entryPoints: [join(root, 'lib/explorer/ui', file)],
      bundle: true,
      minify: true,
      write: false,
      target: ['chrome123', 'firefox120', 'safari17.5'],
    }).outputFiles[0].text;
  const licence = readFileSync(join(root, 'node_modules/preact/LICENSE'), 'utf8');
  return { script: `/* Contains Preact.\n${licence}*/${build('main.tsx')}`, style: build('style.css') };
}
