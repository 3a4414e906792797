import { dirname } from 'node:path';
import type { Destination } from './class-references.js';
import { typeStatements } from './emit.js';
import { projectAt } from './project.js';

/** A file's source with the plugin's statements, for a compiler that knows no types. Each line keeps its number. */
export function withTypes(text: string, path: string, loader: Destination['loader']): string {
  if (!/\.[cm]?tsx?$/.test(path) || /[\\/]node_modules[\\/]/.test(path) || !/\bclass\s/.test(text))
    return text;
  // The compiler reads a file without its byte order mark.
  const source = text.replace(/^\uFEFF/, '');
  const { program, file } = projectAt(dirname(path)).open(path, source);
  if (!file) throw new Error(`${path} was changed before its types were read. Put nestjs-mcp-tools first.`);
  return [...typeStatements(program, file, loader)].reduceRight(
    (code, [end, statement]) => `${code.slice(0, end)} ${statement};${code.slice(end)}`,
    source,
  );
}
