// Type-checks each `ts` block of the README and docs/ against the built package, and checks every page's relative links.
// It also checks the public names' doc comments.
// A block is a module with its own imports. The names of the reader's app that it uses come from docs/examples.d.ts.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import GithubSlugger from 'github-slugger';
import { marked } from 'marked';
import ts from 'typescript';

/** As strict as an app from `nest new`. */
const COMPILER_OPTIONS = {
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  lib: ['lib.es2023.d.ts'],
  types: ['node', 'jest'],
  strict: true,
  strictPropertyInitialization: false,
  isolatedModules: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  skipLibCheck: true,
  noEmit: true,
};

function tokensOf(page, ...types) {
  const found = [];
  void marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** Each block as a file beside its page, padded so that its lines have the page's numbers. */
function examplesOf(page) {
  const lines = readFileSync(page, 'utf8').split('\n');
  const starts = lines.flatMap((line, index) =>
    /^[\s>]*`{3,}(ts|typescript)\b/.test(line) ? [index + 1] : [],
  );
  return tokensOf(page, 'code')
    .filter(({ lang = '' }) => /^(ts|typescript)\b/.test(lang))
    .map(({ text }, index) => ({
      page,
      file: resolve(`${page}.${index}.ts`),
      text: '\n'.repeat(starts[index]) + text,
    }));
}

function checkExamples(examples) {
  const texts = new Map(examples.map(({ file, text }) => [file, text]));
  const host = ts.createCompilerHost(COMPILER_OPTIONS);
  host.readFile = (file) => texts.get(resolve(file)) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...texts.keys(), 'docs/examples.d.ts'], COMPILER_OPTIONS, host);
  return examples.map(({ page, file }) => {
    const source = program.getSourceFile(file);
    return ts.getPreEmitDiagnostics(program, source).map(({ start = 0, messageText }) => {
      const { line } = source.getLineAndCharacterOfPosition(start);
      return `${page}:${line + 1}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
    });
  });
}

function anchorsOf(page) {
  const slugger = new GithubSlugger();
  const plain = (token) => token.tokens?.map(plain).join('') ?? token.text;
  return tokensOf(page, 'heading').map((heading) => slugger.slug(plain(heading)));
}

function checkLinks(page) {
  return tokensOf(page, 'link', 'image')
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#').map(decodeURIComponent);
      const target = path ? relative('.', resolve(dirname(page), path)) || '.' : page;
      if (!existsSync(target)) return [`${page}: the link to ${href} leads to no file.`];
      const isLost = anchor && target.endsWith('.md') && !anchorsOf(target).includes(anchor);
      return isLost ? [`${page}: the link to ${href} leads to no heading.`] : [];
    });
}

/** Each name that an entry point exports needs a doc comment with an example. */
function checkPublicNames() {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entries = Object.values(exports).flatMap((entry) => entry.import?.types ?? []);
  const program = ts.createProgram(entries, COMPILER_OPTIONS);
  const checker = program.getTypeChecker();
  const exported = entries.flatMap((entry) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))),
  );
  return exported.map((alias) => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const isDescribed = symbol.getDocumentationComment(checker).length > 0;
    const hasExample = symbol.getJsDocTags(checker).some(({ name }) => name === 'example');
    return isDescribed && hasExample ? [] : [`${alias.name} needs a doc comment with an example.`];
  });
}

if (!existsSync('dist/esm/index.d.ts')) throw new Error('Run `npm run build` first.');

const listing = ['ls-files', '--cached', '--others', '--exclude-standard', '*.md'];
const pages = execFileSync('git', listing, { encoding: 'utf8' }).split('\n').filter(existsSync);
const manual = pages.filter((page) => page === 'README.md' || page.startsWith('docs/'));

const results = [
  ...checkExamples(manual.flatMap(examplesOf)),
  ...pages.flatMap(checkLinks),
  ...checkPublicNames(),
];
const failures = results.filter((problems) => problems.length > 0);
for (const problem of failures.flat()) console.log(problem);
console.log(`Docs: ${results.length - failures.length} passed, ${failures.length} failed`);
process.exitCode = failures.length > 0 ? 1 : 0;
