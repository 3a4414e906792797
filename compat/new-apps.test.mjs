// Apps made by `nest new`, outside the checkout. The steps of one app build on each other.
import assert from 'node:assert/strict';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { MOVES, withMovedNest } from './support/moved-nest.mjs';
import { pluginChecks } from './support/plugin-checks.mjs';
import { attempt, rpc, run, serve } from './support/processes.mjs';
import { followReadme } from './support/readme.mjs';
import { CLONE, emptyFolder, read, readJson, TARBALL, write } from './support/workspace.mjs';

const { peerDependencies, peerDependenciesMeta } = readJson(CLONE, 'package.json');
// Every Nest app has TypeScript already.
const OPTIONAL_PEERS = Object.keys(peerDependenciesMeta).filter((name) => name !== 'typescript');

const APPS = [
  { major: 11, from: 'the packed file', source: TARBALL, flags: [] },
  {
    major: 12,
    from: 'a git URL',
    source: `git+${pathToFileURL(CLONE).href}`,
    // By default the new app would report to an outside service.
    flags: ['--no-observe', '--skip-skills'],
  },
];

const copy = (name, app, to) => cpSync(new URL(`app/${name}`, import.meta.url), join(app, to, name));
const as = (user) => ({ 'x-user': user });

async function build(app, type, builder) {
  for (const folder of ['src', 'dist']) emptyFolder(app, folder);
  for (const name of ['main.ts', 'guards.ts', 'without-mcp.ts']) copy(name, app, 'src');
  rmSync(join(app, 'tsconfig.build.tsbuildinfo'), { force: true });
  write(app, 'package.json', { ...readJson(app, 'package.json'), type });
  write(app, '.swcrc', { module: { type: type === 'module' ? 'es6' : 'commonjs' } });
  await run(app, 'npx', 'nest', 'build', '--builder', builder);
  assert.equal(/^import /m.test(read(app, 'dist/main.js')), type === 'module');
}

async function assertServes(origin) {
  const call = (name, args, headers) => rpc(origin, 'tools/call', { name, arguments: args }, headers);
  const { tools } = (await rpc(origin, 'tools/list', {}, as('viewer'))).result;
  const { properties, required } = tools.find(({ name }) => name === 'search_cars').inputSchema;
  assert.deepEqual([properties.limit, required], [{ type: 'integer', maximum: 50, default: 20 }, ['brand']]);

  const found = await call('search_cars', { brand: 'Volvo' }, as('viewer'));
  assert.deepEqual(found.data, { brand: 'Volvo', limit: 20, caller: 'viewer' });
  assert.match(
    (await call('search_cars', { brand: 'Volvo', limit: 51 }, as('viewer'))).text,
    /^INVALID_ARGUMENTS/,
  );
  assert.match((await call('search_cars', { brand: 'Volvo' })).text, /^PERMISSION_DENIED/);
  assert.match((await call('count_takings', {}, as('viewer'))).text, /^PERMISSION_DENIED/);
  assert.match((await call('remove_car', { id: 7 }, as('viewer'))).text, /^PERMISSION_DENIED/);
  assert.deepEqual((await call('remove_car', { id: 7 }, as('manager'))).data, { removed: 7 });
  assert.match(await (await fetch(`${origin}/mcp/explorer`)).text(), /<script>.*explorer\/overview/s);
}

/** The errors in the package's declarations, which an app's usual `skipLibCheck` would hide. */
async function declarationErrors(app, entryPoints, module, moduleResolution) {
  write(
    app,
    'types/index.ts',
    entryPoints.map((name, at) => `export * as entry${at} from '${name}';\n`).join(''),
  );
  write(app, 'types/tsconfig.json', {
    compilerOptions: {
      module,
      moduleResolution,
      target: 'es2023',
      strict: true,
      noEmit: true,
      esModuleInterop: true,
      skipDefaultLibCheck: true,
      types: ['node'],
    },
  });
  const { code, output } = await attempt(app, ['npx', 'tsc', '-p', 'types']);
  emptyFolder(app, 'types');
  return code === 0 ? '' : output;
}

for (const { major, from, source, flags } of APPS) {
  void describe(`a new Nest ${major} app`, () => {
    const folder = emptyFolder(`new-${major}`);
    const app = join(folder, 'app');
    const newApp = ['new', 'app', '--package-manager=npm', '--skip-git', '--skip-install', ...flags];
    const template = join(folder, 'template');
    before(async () => {
      await run(folder, 'npx', '--yes', `@nestjs/cli@${major}`, ...newApp);
      cpSync(app, template, { recursive: true });
    });

    void test(`installs from ${from}, follows the README and serves its tool`, async (t) => {
      const { result } = await followReadme(t, app, source);
      assert.deepEqual(result.content, [{ type: 'text', text: 'Hello World!' }]);
    });

    void test('gets none of the optional peers', () => {
      assert.ok(existsSync(join(app, 'node_modules/nestjs-mcp-tools')));
      const installed = Object.keys(readJson(app, 'package-lock.json').packages);
      assert.deepEqual(
        OPTIONAL_PEERS.filter((name) => installed.some((path) => path.endsWith(`node_modules/${name}`))),
        [],
      );
    });

    void test('passes its own tests, with the config that it came with', async () => {
      await run(app, 'npm', 'test');
      await run(app, 'npm', 'run', 'test:e2e');
    });

    void test('compiles the main declarations without the optional peers', async () => {
      assert.equal(await declarationErrors(app, ['nestjs-mcp-tools'], 'nodenext', 'nodenext'), '');
    });

    void describe('with the optional peers and SWC', () => {
      const peers = OPTIONAL_PEERS.map((name) => `${name}@${peerDependencies[name]}`);
      before(() => run(app, 'npm', 'install', ...peers, '@swc/cli', '@swc/core'));

      const entryPoints = ['', '/redis', '/oauth', '/testing'].map((path) => `nestjs-mcp-tools${path}`);
      void test('compiles the declarations of every entry point', async () => {
        assert.equal(await declarationErrors(app, entryPoints, 'nodenext', 'nodenext'), '');
      });

      if (major === 11) {
        void test('compiles them with the CommonJS resolution of older apps', async () => {
          assert.equal(await declarationErrors(app, entryPoints, 'commonjs', 'node10'), '');
        });

        void test('loads every entry point in jest, with no transformIgnorePatterns', async () => {
          copy('entry-points.e2e-spec.ts', app, 'test');
          await run(app, 'npm', 'run', 'test:e2e', '--', 'entry-points');
        });
      }

      for (const builder of ['swc', 'tsc']) {
        for (const type of major === 11 ? ['module', 'commonjs'] : ['commonjs', 'module']) {
          void test(`serves a DTO tool and a guarded route as type ${type}, built with ${builder}`, async (t) => {
            await build(app, type, builder);
            await assertServes((await serve(t, app, ['node', 'dist/main.js'])).origin);
          });
        }
      }

      for (const [change, move] of Object.entries(MOVES)) {
        void test(`fails the boot where ${change}`, async (t) => {
          const moved = withMovedNest(app, move);
          const { origin } = await serve(t, moved, ['node', 'dist/without-mcp.js']);
          const statusFor = async (user) => (await fetch(`${origin}/takings`, { headers: as(user) })).status;
          assert.deepEqual([await statusFor('viewer'), await statusFor('manager')], [403, 200]);

          await assert.rejects(
            serve(t, moved, ['node', 'dist/main.js']),
            /boot ended with 1:.*nestjs-mcp-tools/s,
          );
        });
      }

      void describe('nest add and the compiler plugin', () => pluginChecks(major, template, app));
    });
  });
}
