import { posix } from 'node:path';
import { createInterface } from 'node:readline/promises';
import type { DirEntry, Rule, Tree } from '@angular-devkit/schematics';
import type ts from 'typescript';
import { API_KEY_GUARD, API_KEY_GUARD_NAME } from './api-key-guard.js';
import { CliConfig } from './cli-config.js';
import { connectLine } from './connect-line.js';
import { findGuards, type Guard } from './login-guards.js';
import { addToModule, findRootModule, type Module, moduleToProvide } from './modules.js';
import { callsOf, type Import, parse } from './source-edits.js';

interface Options {
  sourceRoot: string;
  auth?: string;
  routes?: boolean;
}

type Auth = Guard | 'api-key' | 'none';

const PEERS = ['class-validator', 'class-transformer'];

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

interface Setup {
  sourceRoot: string;
  auth: Auth;
  routes: boolean;
  needsMetadata: boolean;
}

function addMcpModule(
  tree: Tree,
  root: Module | undefined,
  { sourceRoot, auth, routes, needsMetadata }: Setup,
): void {
  const imports: Import[] = [{ name: 'McpModule', from: 'nestjs-mcp-tools' }];
  const settings = routes ? ['routes: true'] : [];
  if (auth === 'none') {
    settings.push('auth: false');
  } else if (auth === 'api-key') {
    const from = create(tree, posix.join(sourceRoot, 'mcp-api-key.guard.ts'), API_KEY_GUARD);
    imports.push({ name: API_KEY_GUARD_NAME, from });
    settings.push(`auth: { guards: [${API_KEY_GUARD_NAME}] }`);
  } else if (!auth.isGlobal) {
    imports.push(auth);
    settings.push(`auth: { guards: [${auth.code}] }`);
  }
  if (needsMetadata) {
    const from = create(tree, posix.join(sourceRoot, 'metadata.ts'), EMPTY_METADATA);
    imports.push({ name: 'metadata', from, isDefaultExport: true });
    settings.push('metadata');
  }
  const entry = `McpModule.forRoot(${settings.length > 0 ? `{ ${settings.join(', ')} }` : ''})`;
  if (root && addToModule(tree, root, 'imports', entry, imports)) return;
  throw new Error(
    `The root module's imports were not found in ${sourceRoot}. Add McpModule.forRoot({ auth }) to them, and run this again.`,
  );
}

/** `nest add nestjs-mcp-tools`. The files are written only if every step succeeds. */
export function nestAdd(options: Options): Rule {
  return async (tree, { logger }) => {
    const sourceRoot = posix.normalize(options.sourceRoot);
    const config = new CliConfig(tree, sourceRoot);
    const files = sourcesIn(tree, tree.getDir(sourceRoot));
    const main = files.find(({ fileName }) => fileName === posix.join(sourceRoot, `${config.entryFile}.ts`));
    const { name = 'app', dependencies = {} } = tree.readJson('package.json') as {
      name?: string;
      dependencies?: object;
    };
    const note = config.addPlugin();
    if (note) logger.info(note);

    const configured = files.find((file) => callsOf(file, /^McpModule\.forRoot(Async)?$/).length > 0);
    let token: string | undefined = '<token>';
    if (configured) {
      logger.info(`McpModule is set up in ${configured.fileName}, which is left as it is.`);
      if (configured.text.includes(API_KEY_GUARD_NAME)) token = '$MCP_API_KEY';
    } else {
      const readAll = (): ts.SourceFile[] =>
        [sourceRoot, 'libs'].flatMap((path) => sourcesIn(tree, tree.getDir(path)));
      const auth = await chooseAuth(options.auth, findGuards(readAll()));
      const routes = options.routes ?? (await confirm("Serve the app's routes as tools?", false));
      addMcpModule(tree, findRootModule(files, main), {
        sourceRoot,
        routes,
        auth,
        needsMetadata: config.isBuiltBy('rspack'),
      });
      if (typeof auth === 'object' && !auth.isGlobal) {
        const module = moduleToProvide(auth, readAll());
        if (module) addToModule(tree, module, 'providers', auth.name, [auth]);
      }
      logger.info(authNote(auth));
      if (!routes) logger.info('Put @McpTool() on a method, or serve every route with `routes: true`.');
      token = auth === 'none' ? undefined : auth === 'api-key' ? '$MCP_API_KEY' : token;
    }
    // npm and pnpm install a package's peers by themselves.
    const missing = PEERS.filter((peer) => tree.exists('yarn.lock') && !Object.hasOwn(dependencies, peer));
    if (missing.length > 0) logger.info(`Run \`yarn add ${missing.join(' ')}\`, which the module needs.`);
    logger.info(`Start the app, then connect a client:\n  ${connectLine(name, main, token)}`);
  };
}
