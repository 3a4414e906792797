import ts from 'typescript';
import { type ClassTypes, PLUGIN_NAME, TYPES_PROPERTY } from '../schema/typescript/emitted.js';
import { ClassReferences, type Destination } from './class-references.js';
import { readClass } from './class-types.js';
import { placeOf } from './declarations.js';

export interface EmittedClass {
  declaration: ts.ClassDeclaration;
  types: ClassTypes;
  /** The code of each property of `EmittedTypes`. */
  code: { json: string; classes: string };
}

const reported = new WeakMap<ts.Program, Set<string>>();

/** Once for each build, though many methods may use the type. */
export function report(program: ts.Program, problem: string): void {
  const known = reported.get(program) ?? new Set();
  if (!known.has(problem)) console.warn(`[${PLUGIN_NAME}] ${problem}.`);
  reported.set(program, known.add(problem));
}

function classesIn(node: ts.Node, found: ts.ClassDeclaration[] = []): ts.ClassDeclaration[] {
  if (ts.isClassDeclaration(node)) {
    if (!(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Ambient)) found.push(node);
  } else {
    ts.forEachChild(node, (child) => void classesIn(child, found));
  }
  return found;
}

/** The classes of a file that have types to emit, in their order. It reports the types that it cannot express. */
export function emittedClasses(program: ts.Program, file: ts.SourceFile, to: Destination): EmittedClass[] {
  return (file.text.includes('class') ? classesIn(file) : []).flatMap((declaration) => {
    const references = new ClassReferences(program.getTypeChecker(), declaration, to);
    const { types, problems } = readClass(program, declaration, references);
    for (const problem of problems) report(program, problem);
    if (!types) return [];
    const code = { json: JSON.stringify(JSON.stringify(types)), classes: `[${references.code.join(', ')}]` };
    return [{ declaration, types, code }];
  });
}

export function isNodeResolution(options: ts.CompilerOptions): boolean {
  const { module = ts.ModuleKind.None } = options;
  return module >= ts.ModuleKind.Node16 && module <= ts.ModuleKind.NodeNext;
}

/** Whether the file's own imports have extensions, as an ES module's must. */
export const importsWithExtension = (file: ts.SourceFile): boolean =>
  /from ['"]\.[^'"]*\.[jt]s['"]/.test(file.text);

/** For each class of a file, the position where it ends and the statement to put there. */
export function typeStatements(
  program: ts.Program,
  file: ts.SourceFile,
  loader: Destination['loader'],
): Map<number, string> {
  const extension =
    loader === 'import' && (isNodeResolution(program.getCompilerOptions()) || importsWithExtension(file));
  const statements = new Map<number, string>();
  for (const { declaration, code } of emittedClasses(program, file, {
    file,
    path: file.fileName,
    loader,
    extension,
  })) {
    const { name, end } = declaration;
    const value = `{ json: ${code.json}, classes: ${code.classes} }`;
    if (name)
      statements.set(
        end,
        `Object.defineProperty(${name.text}, "${TYPES_PROPERTY}", { configurable: true, value: ${value} })`,
      );
    else report(program, `${placeOf(declaration)}: the class has no name, so its types are not read`);
  }
  return statements;
}
