import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import ts from 'typescript';

/** A build asks for one file after another, and each look at the disk is for all of them. */
const RECHECK_MS = 200;

const modifiedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

/** A program that follows the files on disk, for tools that give a transformer none, or only their first. */
export class Project {
  private program: ts.Program | undefined;
  private checkedAt = 0;
  private readonly roots: Set<string>;
  private readonly files = new Map<string, { modified?: number; source?: ts.SourceFile }>();
  private readonly host: ts.CompilerHost;

  constructor(
    private readonly options: ts.CompilerOptions,
    roots: readonly string[],
    first?: ts.Program,
  ) {
    this.roots = new Set(roots);
    this.program = first;
    for (const source of first?.getSourceFiles() ?? [])
      this.files.set(source.fileName, { modified: modifiedAt(source.fileName), source });
    const host = ts.createCompilerHost(options);
    this.host = {
      ...host,
      getSourceFile: (path, version) => {
        const modified = modifiedAt(path);
        if (!this.files.has(path) || this.files.get(path)!.modified !== modified)
          this.files.set(path, { modified, source: host.getSourceFile(path, version) });
        return this.files.get(path)!.source;
      },
    };
  }

  /** The current program, and its copy of a file. No file is given where the disk does not have that text. */
  open(path: string, text: string): { program: ts.Program; file: ts.SourceFile | undefined } {
    if (!this.program || this.program.getSourceFile(path)?.text !== text || this.hasChanged(this.program)) {
      this.program = ts.createProgram([...this.roots.add(path)], this.options, this.host);
      this.checkedAt = performance.now();
    }
    const file = this.program.getSourceFile(path);
    return { program: this.program, file: file?.text === text ? file : undefined };
  }

  private hasChanged(program: ts.Program): boolean {
    if (performance.now() - this.checkedAt < RECHECK_MS) return false;
    const hasChanged = program
      .getSourceFiles()
      .filter(({ fileName }) => !fileName.includes('/node_modules/'))
      .some(({ fileName }) => modifiedAt(fileName) !== this.files.get(fileName)?.modified);
    this.checkedAt = performance.now();
    return hasChanged;
  }
}

const projects = new Map<string, Project>();

/** The project of the `tsconfig.json` that is nearest to a folder. */
export function projectAt(folder: string): Project {
  const path = ts.findConfigFile(folder, (name) => ts.sys.fileExists(name));
  if (!path) throw new Error(`There is no tsconfig.json in or above ${folder}.`);
  if (!projects.has(path)) {
    const { config, error } = ts.readConfigFile(path, (name) => ts.sys.readFile(name));
    if (error) throw new Error(ts.flattenDiagnosticMessageText(error.messageText, '\n'));
    const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, dirname(path), {}, path);
    projects.set(path, new Project(options, fileNames));
  }
  return projects.get(path)!;
}
