// Edits to TypeScript and JSON files that leave the rest of the text, with its comments and layout, as it is.
import { posix } from 'node:path';
import ts from 'typescript';

export interface Import {
  name: string;
  /** A package, or a `.ts` file by its path from the app's root. */
  from: string;
  isDefaultExport?: boolean;
}

export const parse = (path: string, text: string): ts.SourceFile =>
  path.endsWith('.json')
    ? ts.createSourceFile(path, text, ts.ScriptTarget.JSON, true, ts.ScriptKind.JSON)
    : ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);

export function findAll<T extends ts.Node>(root: ts.Node, test: (node: ts.Node) => node is T): T[] {
  const found: T[] = [];
  const visit = (node: ts.Node): void => {
    if (test(node)) found.push(node);
    node.forEachChild(visit);
  };
  visit(root);
  return found;
}

export const callsOf = (root: ts.Node, callee: RegExp): ts.CallExpression[] =>
  findAll(root, ts.isCallExpression).filter(({ expression }) => callee.test(expression.getText()));

export function propertyOf(object: ts.Node | undefined, key: string): ts.Expression | undefined {
  if (!object || !ts.isObjectLiteralExpression(object)) return undefined;
  const property = object.properties.find(({ name }) => (name as ts.Identifier | undefined)?.text === key);
  if (property && ts.isShorthandPropertyAssignment(property)) return property.name;
  return property && ts.isPropertyAssignment(property) ? property.initializer : undefined;
}

const newlineOf = ({ text }: ts.SourceFile): string => (text.includes('\r\n') ? '\r\n' : '\n');

export function replace(file: ts.SourceFile, start: number, end: number, code: string): string {
  return file.text.slice(0, start) + code + file.text.slice(end);
}

/** The file's text with one more item at the end of a list or an object. */
export function append(list: ts.ArrayLiteralExpression | ts.ObjectLiteralExpression, item: string): string {
  const file = list.getSourceFile();
  const items = ts.isArrayLiteralExpression(list) ? list.elements : list.properties;
  const last = items.at(-1);
  if (!last)
    return replace(file, items.pos, items.pos, ts.isArrayLiteralExpression(list) ? item : ` ${item} `);
  const indent = /\n([ \t]*)$/.exec(file.text.slice(last.pos, last.getStart()))?.[1];
  const gap = indent === undefined ? ' ' : newlineOf(file) + indent;
  if (!items.hasTrailingComma) return replace(file, last.end, last.end, `,${gap}${item}`);
  // A comment after the comma belongs to the item before it.
  const end =
    (indent !== undefined && ts.getTrailingCommentRanges(file.text, items.end)?.at(-1)?.end) || items.end;
  return replace(file, end, end, `${gap}${item},`);
}

/** The file's text with imports after its last one. */
export function addImports(file: ts.SourceFile, imports: Import[], isEsm: boolean): string {
  const existing = file.statements.filter(ts.isImportDeclaration);
  const quote = existing[0]?.moduleSpecifier.getText()[0] ?? "'";
  const lines = imports.map(({ name, from, isDefaultExport }) => {
    const clause = isDefaultExport ? name : `{ ${name} }`;
    const path = posix.relative(posix.dirname(file.fileName), from).replace(/\.ts$/, isEsm ? '.js' : '');
    const specifier = !from.endsWith('.ts') ? from : path.startsWith('../') ? path : `./${path}`;
    return `${newlineOf(file)}import ${clause} from ${quote}${specifier}${quote};`;
  });
  const last = existing.at(-1)?.end ?? 0;
  const end = ts.getTrailingCommentRanges(file.text, last)?.at(-1)?.end ?? last;
  return replace(file, end, end, lines.join(''));
}

/** Whether the file has imported or declared this name already. */
export function hasName(file: ts.SourceFile, name: string): boolean {
  const isBinding = (node: ts.Node): node is ts.NamedDeclaration =>
    ts.isImportSpecifier(node) ||
    ts.isImportClause(node) ||
    ts.isClassDeclaration(node) ||
    ts.isVariableDeclaration(node);
  return findAll(file, isBinding).some((node) => node.name?.getText() === name);
}
