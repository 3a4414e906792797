import ts from 'typescript';
import { append, callsOf, findAll, propertyOf, replace } from './source-edits.js';

/** The argument of `@Module()` on the class that the app is created from. */
export function findRootModule(
  files: ts.SourceFile[],
  main: ts.SourceFile | undefined,
): ts.ObjectLiteralExpression | undefined {
  const created = main && callsOf(main, /^NestFactory\.create$/)[0]?.arguments[0]?.getText();
  const name = /^\w+/.exec(created ?? '')?.[0] ?? 'AppModule';
  const [metadata] = files
    .filter(({ text }) => text.includes(name))
    .flatMap((file) => findAll(file, ts.isClassDeclaration))
    .filter((declaration) => declaration.name?.text === name)
    .flatMap((declaration) => ts.getDecorators(declaration) ?? [])
    .flatMap((decorator) => callsOf(decorator, /^Module$/)[0]?.arguments ?? []);
  return metadata && ts.isObjectLiteralExpression(metadata) ? metadata : undefined;
}

/** The file's text with one more entry in the module's `imports`. Nothing, where a spread may hide the list. */
export function addToImports(module: ts.ObjectLiteralExpression, entry: string): string | undefined {
  const imports = propertyOf(module, 'imports');
  if (!imports)
    return module.properties.some(ts.isSpreadAssignment) ? undefined : append(module, `imports: [${entry}]`);
  if (ts.isArrayLiteralExpression(imports)) return append(imports, entry);
  const key = ts.isShorthandPropertyAssignment(imports.parent) ? 'imports: ' : '';
  return replace(
    module.getSourceFile(),
    imports.getStart(),
    imports.end,
    `${key}[...${imports.getText()}, ${entry}]`,
  );
}
