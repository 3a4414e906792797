import ts from 'typescript';
import { callsOf, findAll, type Import, propertyOf } from './source-edits.js';

export interface Guard extends Import {
  /** As `@UseGuards()` takes it. */
  code: string;
  hasDependencies?: boolean;
  isGlobal: boolean;
  isLogin: boolean;
  uses: number;
}

/** Guards and strategies that sign a person in, renew a token, check something else, or admit strangers. */
const NOT_LOGIN =
  /local|refresh|oauth|google|github|facebook|apple|microsoft|saml|oidc|ldap|anonymous|optional|public|role|permission|polic|throttl|webhook|gql|graphql|socket|^ws/i;
const LOGIN_NAME = /auth|jwt|token|session|key|login/i;
const READS_CREDENTIAL = /UnauthorizedException|authorization|isAuthenticated|api-key/i;

const passportStrategy = (code: string): string | undefined =>
  /^(?:\w+\.)?\w*AuthGuard\((.*)\)$/s.exec(code)?.[1];

const hasModifier = (node: ts.Declaration, flag: ts.ModifierFlags): boolean =>
  (ts.getCombinedModifierFlags(node) & flag) !== 0;

function globalGuards(file: ts.SourceFile): string[] {
  const providers = findAll(file, ts.isObjectLiteralExpression)
    .filter((provider) => propertyOf(provider, 'provide')?.getText() === 'APP_GUARD')
    .flatMap((provider) => propertyOf(provider, 'useClass') ?? propertyOf(provider, 'useExisting') ?? []);
  const instances = callsOf(file, /\.useGlobalGuards$/).flatMap((call) =>
    call.arguments.filter(ts.isNewExpression),
  );
  return [...providers, ...instances.map(({ expression }) => expression)].map((node) => node.getText());
}

function guardClasses(file: ts.SourceFile): Omit<Guard, 'isGlobal' | 'uses'>[] {
  return file.statements.filter(ts.isClassDeclaration).flatMap((declaration) => {
    const name = declaration.name?.text;
    const parent = declaration.heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword);
    const strategy = passportStrategy(parent?.types[0]?.getText() ?? '');
    const body = declaration.getText();
    const isGuard = strategy !== undefined || /canActivate/.test(body) || name?.endsWith('Guard');
    if (!name || !isGuard || !hasModifier(declaration, ts.ModifierFlags.Export)) return [];
    const isLogin =
      !NOT_LOGIN.test(`${name} ${strategy ?? ''}`) &&
      (strategy !== undefined || (LOGIN_NAME.test(name) && READS_CREDENTIAL.test(body)));
    const hasDependencies = findAll(declaration, ts.isConstructorDeclaration).some(({ parameters }) =>
      parameters.some(({ type }) => type?.getText() !== 'Reflector'),
    );
    const isDefaultExport = hasModifier(declaration, ts.ModifierFlags.Default);
    return [{ code: name, name, from: file.fileName, isDefaultExport, hasDependencies, isLogin }];
  });
}

/** An app that builds its guards in a function still has to register its strategy. */
function jwtStrategies(file: ts.SourceFile): string[] {
  if (!/from ['"]passport-jwt['"]/.test(file.text)) return [];
  return callsOf(file, /^PassportStrategy$/).flatMap(({ arguments: [, name] }) =>
    !name || ts.isStringLiteral(name) ? `AuthGuard('${name?.text ?? 'jwt'}')` : [],
  );
}

/** The guards of an app, with the likeliest login first: a global one, or else the most used. */
export function findGuards(files: ts.SourceFile[]): Guard[] {
  const globals = files.flatMap(globalGuards);
  const usesOf = (file: ts.SourceFile): string[] =>
    callsOf(file, /^UseGuards$/).flatMap((call) => call.arguments.map((guard) => guard.getText()));
  const uses = files.flatMap(usesOf);
  const inline = files
    .filter(({ text }) => /\bAuthGuard\b[^;]*from ['"]@nestjs\/passport['"]/.test(text))
    .flatMap(usesOf)
    .filter((code) => /^AuthGuard\((['"][\w-]+['"])?\)$/.test(code));
  const passport = [...new Set([...inline, ...files.flatMap(jwtStrategies)])].map((code) => ({
    code,
    name: 'AuthGuard',
    from: '@nestjs/passport',
    isLogin: !NOT_LOGIN.test(passportStrategy(code)!),
  }));
  return [...files.flatMap(guardClasses), ...passport]
    .map((guard) => ({
      ...guard,
      isGlobal: globals.includes(guard.code),
      uses: uses.filter((code) => code === guard.code).length,
    }))
    .sort((a, b) => Number(b.isGlobal) - Number(a.isGlobal) || b.uses - a.uses);
}
