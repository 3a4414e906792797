import { dirname, relative } from 'node:path';
import ts from 'typescript';
import { isFromPackage, resolveAlias } from './declarations.js';

/** The file that emitted code goes into. */
export interface Destination {
  /** For a file of the program, whose own classes are then in scope. */
  file?: ts.SourceFile;
  path: string;
  loader: 'require' | 'import';
  /** Whether a relative import needs its `.js`. */
  extension: boolean;
}

export function importPath(to: Destination, { fileName }: ts.SourceFile): string {
  const path = relative(dirname(to.path), fileName)
    .replaceAll('\\', '/')
    .replace(/\.([cm]?)tsx?$/, (_all, kind: string) => (kind || to.extension ? `.${kind}js` : ''));
  return path.startsWith('../') ? path : `./${path}`;
}

/** The name under which a module exports a class. */
export function exportedName(
  checker: ts.TypeChecker,
  module: ts.Node,
  declaration: ts.ClassDeclaration,
): string | undefined {
  const symbol = checker.getSymbolAtLocation(module);
  const isIt = (exported: ts.Symbol): boolean =>
    resolveAlias(checker, exported)?.valueDeclaration === declaration;
  return symbol && checker.getExportsOfModule(symbol).find(isIt)?.name;
}

/** The classes that one class's types mention, each as the code of a function that gives it. */
export class ClassReferences {
  private readonly classes: ts.ClassDeclaration[] = [];
  readonly code: string[] = [];

  constructor(
    private readonly checker: ts.TypeChecker,
    private readonly owner: ts.ClassDeclaration,
    private readonly to: Destination,
  ) {}

  add(declaration: ts.ClassDeclaration): number | undefined {
    if (this.classes.includes(declaration)) return this.classes.indexOf(declaration);
    const expression = this.expressionFor(declaration);
    if (!expression) return undefined;
    this.code.push(`() => ${expression}`);
    return this.classes.push(declaration) - 1;
  }

  private expressionFor(declaration: ts.ClassDeclaration): string | undefined {
    const { checker, owner, to } = this;
    if (isFromPackage(declaration)) return this.fromPackage(declaration);
    const isInScope = to.file && ts.findAncestor(owner, (node) => node === declaration.parent);
    if (isInScope) return declaration.name?.text;
    const home = declaration.getSourceFile();
    return this.load(importPath(to, home), exportedName(checker, home, declaration));
  }

  /** A package that the file imports only types from may not be installed in production. */
  private fromPackage(declaration: ts.ClassDeclaration): string | undefined {
    for (const { moduleSpecifier, importClause } of this.owner
      .getSourceFile()
      .statements.filter(ts.isImportDeclaration)) {
      const { text } = moduleSpecifier as ts.StringLiteral;
      if (!importClause || ts.isTypeOnlyImportDeclaration(importClause) || text.startsWith('.')) continue;
      const module = this.checker.getSymbolAtLocation(moduleSpecifier)?.valueDeclaration;
      const name =
        module && isFromPackage(module) && exportedName(this.checker, moduleSpecifier, declaration);
      // An import that the compiler drops may be of such a package too. The class's fields then stand for it.
      if (name) return `Promise.resolve().then(() => ${this.load(text, name)}).catch(() => undefined)`;
    }
    return undefined;
  }

  private load(path: string, name: string | undefined): string | undefined {
    if (!name) return undefined;
    const module = `${this.to.loader}(${JSON.stringify(path)})`;
    return this.to.loader === 'require' ? `${module}.${name}` : `${module}.then((module) => module.${name})`;
  }
}
