import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { before } from '../../lib/plugin/index.js';

export const ROOT = join(__dirname, '../..');

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true })));

export function write(folder: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** A folder with these files, from which the repository's packages resolve. */
export function project(files: Record<string, string>) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'plugin-')));
  folders.push(folder);
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  write(folder, files);
  return folder;
}

/** The library stays unresolved, so that no program has to read its sources. */
export const OPTIONS: ts.CompilerOptions = {
  module: ts.ModuleKind.CommonJS,
  target: ts.ScriptTarget.ES2023,
  lib: ['lib.es2023.d.ts'],
  types: [],
  strict: true,
  strictPropertyInitialization: false,
  isolatedModules: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  skipLibCheck: true,
};

const parsed = new Map<string, ts.SourceFile | undefined>();

export function programOf(folder: string, names: string[], options: ts.CompilerOptions = {}) {
  const host = ts.createCompilerHost(OPTIONS);
  const read = host.getSourceFile.bind(host);
  host.getSourceFile = (path, version) => {
    if (path.startsWith(folder)) return read(path, version);
    if (!parsed.has(path)) parsed.set(path, read(path, version));
    return parsed.get(path);
  };
  const roots = names.filter((name) => name.endsWith('.ts')).map((name) => join(folder, name));
  return ts.createProgram(roots, { ...OPTIONS, ...options }, host);
}

/** Runs a step, and gives what the plugin printed meanwhile. */
export function reportsOf(step: () => unknown) {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  try {
    step();
    return warn.mock.calls.map(([line]) => String(line).replace(/\S*plugin-\w+\//, ''));
  } finally {
    warn.mockRestore();
  }
}

/** Compiles the files with the plugin, as `nest build` does, and loads `app.ts`. */
export function build(files: Record<string, string>, options?: ts.CompilerOptions) {
  const folder = project(files);
  const program = programOf(folder, Object.keys(files), options);
  const transformers = { before: [before({}, program)] };
  const reports = reportsOf(() => program.emit(undefined, undefined, undefined, false, transformers));
  return { folder, reports, app: require(join(folder, 'app.js')) };
}
