import { posix } from 'node:path';
import { createInterface } from 'node:readline/promises';
import type { DirEntry, Rule, Tree } from '@angular-devkit/schematics';
import type ts from 'typescript';
import { API_KEY_GUARD, API_KEY_GUARD_NAME } from './api-key-guard.js';
import { CliConfig } from './cli-config.js';
import { connectLine } from './connect-line.js';
import { findGuards, type Guard } from './login-guards.js';
import { addToImports, findRootModule } from './root-module.js';
import { addImports, callsOf, hasName, parse } from './source-edits.js';

interface Options {
  sourceRoot: string;
  auth?: string;
  routes?: boolean;
}

interface Manifest {
  name?: string;
  type?: string;
}

type Auth = Guard | 'api-key' | 'none';

/** The CLI writes the real file at each build. Until then, the module's import of it must compile. */
const EMPTY_METADATA = '/* eslint-disable */\nexport default async () => ({});\n';

function sourcesIn(tree: Tree, folder: DirEntry): ts.SourceFile[] {
  const files = folder.subfiles
    .filter((name) => name.endsWith('.ts') && !/(\.d|spec|\.test)\.ts$/.test(name))
    .map((name) => posix.join('.', folder.path, name))
    .map((path) => parse(path, tree.readText(path)));
  const folders = folder.subdirs.filter((name) => name !== 'node_modules');
  return [...files, ...folders.flatMap((name) => sourcesIn(tree, folder.dir(name)))];
}

/** With no terminal, or with `--no-interactive`, the answer is the default. */
async function confirm(question: string, byDefault: boolean): Promise<boolean> {
  const isTurnedOff = process.argv.some((flag) => /^--(no-interactive|interactive=false)$/.test(flag));
  if (!process.stdin.isTTY || isTurnedOff || process.env.CI) return byDefault;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = (await terminal.question(`${question} ${byDefault ? '(Y/n)' : '(y/N)'} `)).trim();
  terminal.close();
  return answer ? /^y/i.test(answer) : byDefault;
}

async function chooseAuth(asked: string | undefined, guards: Guard[]): Promise<Auth> {
  if (asked === 'none' || asked === 'api-key') return asked;
  if (asked !== undefined) {
    const named = guards.find(({ name, code }) => name === asked || code === asked);
    if (named) return named;
    const known = [...guards.map(({ code }) => code), 'api-key', 'none'];
    throw new Error(`The app exports no guard named ${asked}. Give --auth one of: ${known.join(', ')}.`);
  }
  for (const guard of guards.filter(({ isLogin }) => isLogin))
    if (await confirm(`Must MCP clients pass ${guard.code} (${guard.from})?`, true)) return guard;
  return 'api-key';
}

function authNote(auth: Auth): string {
  if (auth === 'none') return 'Anyone can reach the endpoint.';
  if (auth === 'api-key')
    return 'Set MCP_API_KEY to a long random secret. Until then the endpoint refuses everyone.';
  return `The endpoint is behind ${auth.code}${auth.isGlobal ? ', as the whole app is' : ''}.`;
}

function create(tree: Tree, path: string, text: string): string {
  if (!tree.exists(path)) tree.create(path, text);
  return path;
}

function addModule(
  tree: Tree,
  module: ts.ObjectLiteralExpression | undefined,
  { sourceRoot, routes, needsMetadata, auth }: Omit<Options, 'auth'> & { needsMetadata: boolean; auth: Auth },
): void {
  const imports = [{ name: 'McpModule', clause: '{ McpModule }', from: 'nestjs-mcp-tools' }];
  const settings = routes ? ['routes: true'] : [];
  if (auth === 'none') {
    settings.push('auth: false');
  } else if (auth === 'api-key') {
    const from = create(tree, posix.join(sourceRoot, 'mcp-api-key.guard.ts'), API_KEY_GUARD);
    imports.push({ name: API_KEY_GUARD_NAME, clause: `{ ${API_KEY_GUARD_NAME} }`, from });
    settings.push(`auth: { guards: [${API_KEY_GUARD_NAME}] }`);
  } else if (!auth.isGlobal) {
    imports.push({ ...auth, clause: auth.isDefaultExport ? auth.name : `{ ${auth.name} }` });
    settings.push(`auth: { guards: [${auth.code}] }`);
  }
  if (needsMetadata) {
    const from = create(tree, posix.join(sourceRoot, 'metadata.ts'), EMPTY_METADATA);
    imports.push({ name: 'metadata', clause: 'metadata', from });
    settings.push('metadata');
  }

  const entry = `McpModule.forRoot(${settings.length > 0 ? `{ ${settings.join(', ')} }` : ''})`;
  const edited = module && addToImports(module, entry);
  if (!edited) {
    throw new Error(
      `The root module's imports were not found in ${sourceRoot}. Add ${entry} to them, and run this again.`,
    );
  }
  const file = parse(module.getSourceFile().fileName, edited);
  const isEsm = (tree.readJson('package.json') as Manifest).type === 'module';
  tree.overwrite(
    file.fileName,
    addImports(
      file,
      imports.filter(({ name }) => !hasName(file, name)),
      isEsm,
    ),
  );
}

/** `nest add nestjs-mcp-tools`. The files are written only if every step succeeds. */
export function nestAdd(options: Options): Rule {
  return async (tree, { logger }) => {
    const sourceRoot = posix.normalize(options.sourceRoot);
    const config = new CliConfig(tree, sourceRoot);
    const files = sourcesIn(tree, tree.getDir(sourceRoot));
    const main = files.find(({ fileName }) => fileName === posix.join(sourceRoot, `${config.entryFile}.ts`));
    const { name = 'app' } = tree.readJson('package.json') as Manifest;
    config.addPlugin();

    const configured = files.find((file) => callsOf(file, /^McpModule\.forRoot(Async)?$/).length > 0);
    let token: string | undefined = '<token>';
    if (configured) {
      logger.info(`McpModule is set up in ${configured.fileName}, which is left as it is.`);
      if (configured.text.includes(API_KEY_GUARD_NAME)) token = '$MCP_API_KEY';
    } else {
      const guards = findGuards([...files, ...sourcesIn(tree, tree.getDir('libs'))]);
      const auth = await chooseAuth(options.auth, guards);
      const routes = options.routes ?? (await confirm("Serve the app's routes as tools?", false));
      addModule(tree, findRootModule(files, main), {
        sourceRoot,
        routes,
        auth,
        needsMetadata: config.isBuiltBy('rspack'),
      });
      logger.info(authNote(auth));
      if (!routes) logger.info('Put @McpTool() on a method, or serve every route with `routes: true`.');
      token = auth === 'none' ? undefined : auth === 'api-key' ? '$MCP_API_KEY' : token;
    }
    logger.info(`Start the app, then connect a client:\n  ${connectLine(name, main, token)}`);
  };
}
