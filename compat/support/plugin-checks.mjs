// `nest add` and the compiler plugin, each check in its own copy of an app from `nest new`.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { attempt, rpc, run, serve } from './processes.mjs';
import { emptyFolder, read, readJson, TARBALL, write } from './workspace.mjs';

const LOGIN = { authorization: 'Bearer secret' };

/** A new Nest 11 app is CommonJS with Jest and webpack. A new Nest 12 app is ESM with Vitest and Rspack. */
const BUILDS = {
  11: [
    ['tsc', 'module'],
    ['swc', 'commonjs'],
    ['webpack', 'commonjs'],
  ],
  12: [
    ['tsc', 'commonjs'],
    ['swc', 'module'],
    ['rspack', 'module'],
  ],
};

const RSPACK_PACKAGES = [
  '@rspack/core',
  'webpack-node-externals',
  'fork-ts-checker-webpack-plugin',
  'tsconfig-paths-webpack-plugin',
];

const nestAdd = (app, ...flags) =>
  run(app, 'npx', 'nest', 'add', 'nestjs-mcp-tools', '--skip-install', ...flags);
const edit = (app, name, change) => write(app, name, change(read(app, name)));
const toolsAt = async (origin) => (await rpc(origin, 'tools/list', {}, LOGIN)).result.tools;

function contentsOf(app) {
  const sources = readdirSync(join(app, 'src')).map((name) => `src/${name}`);
  return [...sources, 'nest-cli.json', 'package.json'].map((name) => [name, read(app, name)]);
}

async function assertTyped(origin) {
  const call = (name, args) => rpc(origin, 'tools/call', { name, arguments: args }, LOGIN);
  const { app_add: add, bid } = Object.fromEntries((await toolsAt(origin)).map((tool) => [tool.name, tool]));
  assert.deepEqual([add.description, bid.description], ['Adds a car.', 'Bids on cars.']);
  assert.deepEqual(add.inputSchema.properties, {
    brand: { type: 'string', description: "The maker's name." },
    fuel: { type: 'string', enum: ['petrol', 'electric'] },
  });
  assert.equal(bid.inputSchema.properties.bid.properties.amount.description, 'In euros.');
  assert.deepEqual((await call('bid', { ids: [1, 2], bid: { amount: 100 } })).data, { total: 200 });
  const refused = await call('bid', { ids: [{ $ne: null }], bid: { amount: 99 } });
  assert.match(refused.text, /ids\[0\] must be a number.*bid\.amount must not be less than 100/);
  assert.equal((await rpc(origin, 'tools/list', {})).status, 401);
}

/** @param template The app as `nest new` made it. @param installed A copy of it that has its packages. */
export function pluginChecks(major, template, installed) {
  const bundler = major === 12 ? RSPACK_PACKAGES : [];
  before(() =>
    run(installed, 'npm', 'install', '--save-dev', TARBALL, `@nestjs/swagger@${major}`, ...bundler),
  );

  function newApp(name) {
    const app = emptyFolder(`plugin-${major}`, name);
    cpSync(template, app, { recursive: true });
    // Or else `nest generate app` would install the bundler again.
    const { devDependencies } = readJson(installed, 'package.json');
    write(app, 'package.json', { ...readJson(app, 'package.json'), devDependencies });
    symlinkSync(join(installed, 'node_modules'), join(app, 'node_modules'));
    return app;
  }

  /** An app with a login, interfaces and Swagger's plugin. */
  function typedApp(name, compilerOptions) {
    const app = newApp(name);
    cpSync(new URL('../app/typed', import.meta.url), join(app, 'src'), { recursive: true });
    renameSync(join(app, 'src/app.e2e-spec.ts'), join(app, 'test/app.e2e-spec.ts'));
    const config = readJson(app, 'nest-cli.json');
    Object.assign(config.compilerOptions, { plugins: ['@nestjs/swagger'] }, compilerOptions);
    write(app, 'nest-cli.json', config);
    return app;
  }

  /** Webpack and Jest do not take `./car.js` for `./car.ts`, and ES modules take nothing else. */
  function setModuleType(app, type) {
    write(app, 'package.json', { ...readJson(app, 'package.json'), type });
    if (major === 11) write(app, '.swcrc', { module: { type: type === 'module' ? 'es6' : 'commonjs' } });
    const extension = type === 'module' ? '.js' : '';
    for (const name of [
      ...readdirSync(join(app, 'src')).map((file) => `src/${file}`),
      'test/app.e2e-spec.ts',
    ])
      edit(app, name, (text) =>
        text.replace(/(from '\.[^']*?)(\.js)?'/g, `$1${extension}'`).replace(/^await /m, 'void '),
      );
  }
  const ownType = major === 12 ? 'module' : 'commonjs';

  void test('nest add closes the endpoint of an app with no login, and changes nothing the second time', async (t) => {
    const app = newApp('no-login');
    const line =
      'claude mcp add --transport http app http://localhost:3000/mcp --header "Authorization: Bearer $MCP_API_KEY"';
    assert.ok((await nestAdd(app, '--routes')).includes(line));
    const contents = contentsOf(app);
    assert.ok((await nestAdd(app)).includes(line));
    assert.deepEqual(contentsOf(app), contents);

    const { origin } = await serve(t, app, ['env', 'MCP_API_KEY=secret', 'npm', 'start']);
    assert.equal((await rpc(origin, 'tools/list', {}, { authorization: 'Bearer guess' })).status, 401);
    assert.equal((await rpc(origin, 'tools/call', { name: 'app_get_hello' }, LOGIN)).text, 'Hello World!');
  });

  for (const [builder, type] of BUILDS[major]) {
    void test(`serves TypeScript types as type ${type}, built with ${builder}`, async (t) => {
      const app = typedApp(builder, { builder });
      setModuleType(app, type);
      await nestAdd(app, '--routes');
      await run(app, 'npx', 'nest', 'build');
      await assertTyped((await serve(t, app, ['node', 'dist/main.js'])).origin);
    });
  }

  void test('serves them from an app of a monorepo', async (t) => {
    const app = typedApp('monorepo');
    setModuleType(app, ownType);
    await run(app, 'npx', 'nest', 'generate', 'app', 'other');
    await nestAdd(app, '--project', 'app', '--routes');
    await assertTyped((await serve(t, app, ['npx', 'nest', 'start', 'app'])).origin);
  });

  void test('gives a test the tools of production, and follows a changed interface in watch mode', async (t) => {
    const app = typedApp('watch');
    setModuleType(app, ownType);
    await nestAdd(app, '--routes');
    const { origin } = await serve(t, app, ['npm', 'run', 'start:dev']);
    await assertTyped(origin);

    assert.equal((await attempt(app, ['npm', 'run', 'test:e2e'])).code, 1);
    if (major === 11) {
      edit(app, 'test/jest-e2e.json', (text) => text.replace('"ts-jest"', '"nestjs-mcp-tools/jest"'));
    } else {
      const withPlugin = (text) => text.replace('defineConfig({', 'defineConfig({ plugins: [mcpTypes()],');
      edit(
        app,
        'vitest.config.e2e.ts',
        (text) => `import { mcpTypes } from 'nestjs-mcp-tools/vitest';\n${withPlugin(text)}`,
      );
    }
    const toolsInTest = async () => (await run(app, 'npm', 'run', 'test:e2e'), readJson(app, 'tools.json'));
    assert.deepEqual(await toolsInTest(), await toolsAt(origin));

    edit(app, 'src/car.ts', (text) => text.replace("The maker's name.", 'The badge.'));
    const changed = await toolsInTest();
    assert.match(JSON.stringify(changed), /The badge/);
    const served = async () => JSON.stringify(await toolsAt(origin).catch(() => []));
    for (let tries = 0; tries < 300 && !(await served()).includes('The badge'); tries++)
      await setTimeout(200);
    assert.deepEqual(await toolsAt(origin), changed);
  });
}
