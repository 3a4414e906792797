import { withTypes } from './source-text.js';

type DefineCacheKey = (generate: (file: { id: string; sourceCode: string }) => string) => void;

interface VitestContext {
  vitest: {
    vite: { watcher: { on(event: 'change', listener: () => void): unknown } };
    invalidateFile(path: string): void;
  };
  /** Since Vitest 5, which keeps transformed files on disk. */
  defineCacheKeyGenerator?: DefineCacheKey;
}

interface VitePlugin {
  name: string;
  enforce: 'pre';
  transform(text: string, id: string): { code: string; map: null } | undefined;
}

/**
 * A Vite plugin that adds what the compiler plugin would.
 *
 * @example
 * export default defineConfig({ plugins: [mcpTypes()] });
 */
export function mcpTypes(): VitePlugin {
  const typed = new Set<string>();
  const plugin: VitePlugin = {
    name: 'nestjs-mcp-tools',
    enforce: 'pre',
    transform(text, id) {
      const code = withTypes(text, id, 'import');
      if (code === text) return undefined;
      typed.add(id);
      return { code, map: null };
    },
  };
  // Vitest does not know that a file's code now depends on the types that it imports.
  const configureVitest = ({ vitest, defineCacheKeyGenerator }: VitestContext): void => {
    defineCacheKeyGenerator?.(({ id, sourceCode }) => plugin.transform(sourceCode, id)?.code ?? '');
    vitest.vite.watcher.on('change', () => typed.forEach((id) => vitest.invalidateFile(id)));
  };
  return Object.assign(plugin, { configureVitest });
}
