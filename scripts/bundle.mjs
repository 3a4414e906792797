import { isAbsolute, join } from 'node:path';
import { build } from 'rolldown';
import { buildExplorerUi } from './explorer-ui.mjs';

const root = join(import.meta.dirname, '..');

const UI_BUNDLE = './ui-bundle.js';
const explorerUi = {
  name: 'explorer-ui',
  resolveId: (id) => (id === UI_BUNDLE ? id : null),
  load: (id) =>
    id === UI_BUNDLE ? { code: JSON.stringify(buildExplorerUi(root)), moduleType: 'json' } : null,
};

/** Writes the ES modules as a few files, since Node takes longer to find and link a small module than to run it. */
export function bundle(dir) {
  return build({
    cwd: root,
    input: ['index', 'bullmq', 'oauth', 'redis', 'testing'].map((entry) => join(root, 'lib', `${entry}.ts`)),
    platform: 'node',
    external: (id) => !id.startsWith('.') && !isAbsolute(id) && !id.startsWith('@oxc-project/runtime'),
    plugins: [explorerUi],
    output: { dir, format: 'esm', comments: false },
  });
}
