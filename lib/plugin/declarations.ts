// What the source says of a declaration, apart from its type.
import { relative } from 'node:path';
import ts from 'typescript';
import { scalarSchema } from './scalar-types.js';

export const decoratorsOf = (node: ts.Node | undefined): readonly ts.Decorator[] =>
  (node && ts.canHaveDecorators(node) && ts.getDecorators(node)) || [];

export const isFromPackage = (node: ts.Node): boolean => node.getSourceFile().isDeclarationFile;

/** The symbol that a name stands for, through any imports. */
export function resolveAlias(checker: ts.TypeChecker, symbol: ts.Symbol | undefined): ts.Symbol | undefined {
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** Each decorator by the name that it was declared under, and the file that declares it. */
export function decoratorNames(
  checker: ts.TypeChecker,
  node: ts.Node | undefined,
): { name: string; home: ts.SourceFile | undefined }[] {
  return decoratorsOf(node).map(({ expression }) => {
    const callee = ts.isCallExpression(expression) ? expression.expression : expression;
    const symbol = resolveAlias(checker, checker.getSymbolAtLocation(callee));
    const declaration = symbol?.declarations?.[0];
    return { name: declaration ? symbol.name : callee.getText(), home: declaration?.getSourceFile() };
  });
}

export const hasDecorator = (checker: ts.TypeChecker, node: ts.Node | undefined, names: RegExp): boolean =>
  decoratorNames(checker, node).some(({ name }) => names.test(name));

/** The compiler ignores a doc comment below the decorators, and one before a field in a one-line type. */
function misplacedComment(node: ts.Node | undefined): string {
  if (!node || isFromPackage(node)) return '';
  const { text } = node.getSourceFile();
  const commentAt = (position: number, pattern: RegExp): string | undefined =>
    pattern.exec(text.slice(position, node.end))?.[1];
  const comment =
    commentAt(node.pos, /^[ \t]*\/\*\*((?:(?!\*\/).)*)\*\/[ \t]*\S/) ??
    commentAt(decoratorsOf(node).at(-1)?.end ?? node.end, /^\s*\/\*\*([^]*?)\*\//);
  return (comment ?? '').replace(/^[ \t]*\* ?/gm, '').replace(/(^|\s)@\w[^]*/, '');
}

export function docComment(checker: ts.TypeChecker, documented: ts.Symbol): string | undefined {
  const comment = ts.displayPartsToString(documented.getDocumentationComment(checker));
  const text = (comment || misplacedComment(documented.declarations?.[0]))
    .replace(/\{@link(?:code|plain)? ([^}]*?) ?\}/g, '$1')
    // `@param id - The car's id.`
    .replace(/^- /, '')
    // A line break inside a sentence only keeps the source narrow.
    .replace(/(?<=\S)\r?\n(?=[\p{L}(`])/gu, ' ')
    .trim();
  const isDeprecated = text && documented.getJsDocTags(checker).some(({ name }) => name === 'deprecated');
  return isDeprecated ? `Deprecated. ${text}` : text || undefined;
}

/** Without `strictNullChecks`, the compiler drops `| null` and `| undefined` from a type, so the source is read. */
export function isWrittenWith(declaration: ts.Node | undefined, keyword: 'null' | 'undefined'): boolean {
  const { type } = (declaration ?? {}) as { type?: ts.TypeNode };
  return type !== undefined && ts.isUnionTypeNode(type) && type.types.some((it) => it.getText() === keyword);
}

export function isPublic({ valueDeclaration, name }: ts.Symbol): boolean {
  const modifiers = valueDeclaration ? ts.getCombinedModifierFlags(valueDeclaration) : 0;
  return !(modifiers & ts.ModifierFlags.NonPublicAccessibilityModifier) && !/^(#|__@)/.test(name);
}

/** Whether it is a method or an accessor of a class, which JSON neither shows nor sets. */
export function isOnPrototype({ declarations }: ts.Symbol): boolean {
  const [first] = declarations ?? [];
  return first !== undefined && ts.isClassLike(first.parent) && ts.isFunctionLike(first);
}

/** As `src/cars/car.ts:12`. */
export function placeOf(node: ts.Node): string {
  const file = node.getSourceFile();
  const start = (ts.getNameOfDeclaration(node as ts.Declaration) ?? node).getStart();
  return `${relative('.', file.fileName)}:${file.getLineAndCharacterOfPosition(start).line + 1}`;
}

export const membersOf = (type: ts.Type): readonly ts.Type[] => (type.isUnion() ? type.types : [type]);

export const isAbsent = ({ flags }: ts.Type): boolean =>
  (flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Void | ts.TypeFlags.Never)) !== 0;

const initializerOf = (node: ts.Node | undefined): ts.Expression | undefined =>
  node && (ts.isParameter(node) || ts.isPropertyDeclaration(node)) ? node.initializer : undefined;

/** For a field or a parameter. JSON has no `undefined`, so one that may be undefined may be left out. */
export function isOptional(checker: ts.TypeChecker, symbol: ts.Symbol): boolean {
  const node = symbol.valueDeclaration;
  return (
    Boolean(symbol.flags & ts.SymbolFlags.Optional || initializerOf(node)) ||
    (node !== undefined && ts.isParameter(node) && node.questionToken !== undefined) ||
    membersOf(checker.getTypeOfSymbol(symbol)).some(isAbsent) ||
    isWrittenWith(node, 'undefined')
  );
}

/** The initial value of a field or a parameter, if it is a constant. */
export function defaultOf(checker: ts.TypeChecker, node: ts.Node | undefined): unknown {
  const initializer = initializerOf(node);
  const type = initializer && checker.getTypeAtLocation(initializer);
  return type && scalarSchema(checker, type)?.enum?.[0];
}

/** The libraries whose decorators the module reads. */
const READ_AT_BOOT = /\/(class-validator|class-transformer|swagger|typeorm)\//;

const dtos = new WeakMap<ts.Type, boolean>();

/** Whether a field has a decorator that the module may read. Inherited fields count, as in `PartialType(CarDto)`. */
export function isDto(checker: ts.TypeChecker, type: ts.Type): boolean {
  const hasOne = ({ declarations: [first] = [] }: ts.Symbol): boolean =>
    first !== undefined &&
    !ts.isMethodDeclaration(first) &&
    decoratorNames(checker, first).some(
      ({ home }) => !home?.isDeclarationFile || READ_AT_BOOT.test(home.fileName),
    );
  if (!dtos.has(type)) dtos.set(type, type.getProperties().some(hasOne));
  return dtos.get(type)!;
}
