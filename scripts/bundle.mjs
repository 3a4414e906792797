import { isAbsolute, join } from 'node:path';
import { build } from 'rolldown';

const root = join(import.meta.dirname, '..');

/** Writes the ES modules as a few files, since Node takes longer to find and link a small module than to run it. */
export function bundle(dir) {
  return build({
    cwd: root,
    input: ['index', 'bullmq', 'oauth', 'redis', 'testing'].map((entry) => join(root, 'lib', `${entry}.ts`)),
    platform: 'node',
    external: (id) => !id.startsWith('.') && !isAbsolute(id) && !id.startsWith('@oxc-project/runtime'),
    output: { dir, format: 'esm', comments: false },
  });
}
