// Finds and edits the arguments of `@Module()`.
import type { Tree } from '@angular-devkit/schematics';
import ts from 'typescript';
import type { Guard } from './login-guards.js';
import {
  addImports,
  append,
  callsOf,
  findAll,
  hasName,
  type Import,
  parse,
  propertyOf,
  replace,
} from './source-edits.js';

export type Module = ts.ObjectLiteralExpression;

const modulesIn = (node: ts.Node): Module[] =>
  callsOf(node, /^Module$/).flatMap((call) => call.arguments.filter(ts.isObjectLiteralExpression));

const classesIn = (files: ts.SourceFile[]): ts.ClassDeclaration[] =>
  files.flatMap((file) => findAll(file, ts.isClassDeclaration));

const mentions = (node: ts.Node | undefined, name: string | undefined): boolean =>
  node !== undefined && findAll(node, ts.isIdentifier).some(({ text }) => text === name);

/** The module that the app is created from. */
export function findRootModule(files: ts.SourceFile[], main: ts.SourceFile | undefined): Module | undefined {
  const created = main && callsOf(main, /^NestFactory\.create$/)[0]?.arguments[0]?.getText();
  const name = /^\w+/.exec(created ?? '')?.[0] ?? 'AppModule';
  return classesIn(files)
    .filter((declaration) => declaration.name?.text === name)
    .flatMap(modulesIn)[0];
}

/** `auth.guards` takes a guard with dependencies from a module that provides it. One that uses it has those dependencies. */
export function moduleToProvide(guard: Guard, files: ts.SourceFile[]): Module | undefined {
  const modules = files.flatMap(modulesIn);
  if (!guard.hasDependencies || modules.some((it) => mentions(propertyOf(it, 'providers'), guard.name)))
    return undefined;
  const users = classesIn(files).filter((it) =>
    callsOf(it, /^UseGuards$/).some((call) => mentions(call, guard.name)),
  );
  return modules.find((module) =>
    users.some(({ name }) => mentions(propertyOf(module, 'controllers'), name?.text)),
  );
}

function withEntry(module: Module, key: string, entry: string): string | undefined {
  const list = propertyOf(module, key);
  // A spread may hide the list.
  if (!list)
    return module.properties.some(ts.isSpreadAssignment) ? undefined : append(module, `${key}: [${entry}]`);
  if (ts.isArrayLiteralExpression(list)) return append(list, entry);
  const label = ts.isShorthandPropertyAssignment(list.parent) ? `${key}: ` : '';
  return replace(
    module.getSourceFile(),
    list.getStart(),
    list.end,
    `${label}[...${list.getText()}, ${entry}]`,
  );
}

/** Adds an entry to one of a module's lists, with the imports that it needs. Gives whether it could. */
export function addToModule(
  tree: Tree,
  module: Module,
  key: 'imports' | 'providers',
  entry: string,
  imports: Import[],
): boolean {
  const edited = withEntry(module, key, entry);
  if (!edited) return false;
  const file = parse(module.getSourceFile().fileName, edited);
  const isEsm = (tree.readJson('package.json') as { type?: string }).type === 'module';
  tree.overwrite(
    file.fileName,
    addImports(
      file,
      imports.filter(({ name }) => !hasName(file, name)),
      isEsm,
    ),
  );
  return true;
}
