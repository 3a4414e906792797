import { withTypes } from './source-text.js';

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
  return {
    name: 'nestjs-mcp-tools',
    enforce: 'pre',
    transform(text, id) {
      const code = withTypes(text, id, 'import');
      return code === text ? undefined : { code, map: null };
    },
  };
}
