// Runs the repository's own specs against the packed library, on the oldest and newest release of each Nest major.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { attempt, run } from './support/processes.mjs';
import { CLONE, emptyFolder, read, readJson, TARBALL, write } from './support/workspace.mjs';

const SPECS = ['test/core', 'test/existing-app'];
/** The fuzzer is slow, and tries only the library's own reading of messages. So do the specs that import from lib/. */
const LEFT_OUT = ['core/fuzz.spec.ts'];
const RUNNER = ['jest', 'ts-jest', 'typescript', '@swc/core', '@swc/jest'];
/** The peers of the packages that the specs import. */
const THEIR_PEERS = ['cache-manager', 'keyv', 'passport', 'pino', 'pino-http'];

const { devDependencies, peerDependencies } = readJson(CLONE, 'package.json');

/** The oldest version of a peer's range, or of the range's part for one major. */
const oldest = (name, major = '\\d+') =>
  new RegExp(`\\^(${major}\\.\\d+\\.\\d+)`).exec(peerDependencies[name])[1];

const nest = (version, fastify = version) => ({
  '@nestjs/common': version,
  '@nestjs/core': version,
  '@nestjs/testing': version,
  '@nestjs/platform-express': version,
  '@nestjs/platform-fastify': fastify,
});

/** The lines of Nest's companion packages that an app on Nest 11 has. */
const FOR_NEST_11 = {
  '@nestjs/cache-manager': '^3',
  '@nestjs/jwt': '^11',
  '@nestjs/mapped-types': '^2',
  '@nestjs/passport': '^11',
  '@nestjs/swagger': '^11',
  '@nestjs/typeorm': '^11',
  'nestjs-cls': '^6',
  'nestjs-pino': '^4',
};

const RELEASES = {
  'the oldest Nest 11': {
    ...FOR_NEST_11,
    // Earlier releases of the Fastify platform ask for Nest 10, so npm refuses them.
    ...nest(oldest('@nestjs/core', 11), '11.0.3'),
    '@nestjs/swagger': '11.0.0',
    'class-validator': oldest('class-validator'),
    'class-transformer': oldest('class-transformer'),
  },
  'the newest Nest 11': { ...FOR_NEST_11, ...nest('^11') },
  'the oldest Nest 12': nest(oldest('@nestjs/core', 12)),
  'the newest Nest 12': nest('^12'),
};

/** The tests whose app fails on a release with or without the library, by a part of their name. */
const NEST_FAULTS = {
  // It has no `instrument` option.
  'the oldest Nest 11': ['a tracer of Nest'],
  'the oldest Nest 12': [
    // Its Fastify adapter crashes on an exception from middleware.
    'on fastify (middleware for a controller|wildcard middleware that excludes the endpoint) refuses',
    // Its injector does not see the optional dependency that a subclass of Passport's AuthGuard inherits.
    'routes and tools give each user the same verdicts',
  ],
};

const sourcesIn = (folder) => readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));

function importedPackages(folder) {
  const imports = sourcesIn(folder).flatMap(
    (name) => read(folder, name).match(/(?<=from ')(@[\w-]+\/)?[\w.-]+/g) ?? [],
  );
  return imports.filter((name) => name in devDependencies);
}

async function install(app, versions) {
  for (const path of [...SPECS, 'test/support'])
    cpSync(join(CLONE, path), join(app, path), { recursive: true });
  const tests = join(app, 'test');
  for (const name of sourcesIn(tests))
    if (LEFT_OUT.includes(name) || read(tests, name).includes('../lib/')) rmSync(join(tests, name));

  const npmInstall = (names, flag) => {
    const ranges = names.map((name) => [name, versions[name] ?? devDependencies[name]]);
    write(app, 'package.json', {
      dependencies: { ...Object.fromEntries(ranges), 'nestjs-mcp-tools': `file:${TARBALL}` },
    });
    return run(app, 'npm', 'install', flag);
  };
  // Nest and the library must install as they are. The companion packages name narrower ranges than they work with.
  const core = [...Object.keys(nest()), 'class-transformer', 'class-validator', 'reflect-metadata', 'rxjs'];
  await npmInstall(core, '--package-lock-only');
  await npmInstall([...core, ...RUNNER, ...importedPackages(tests), ...THEIR_PEERS], '--legacy-peer-deps');
  // The specs expect a server to be named after this repository's package.
  await run(app, 'npm', 'pkg', 'set', 'name=nestjs-mcp-tools');

  const { default: config } = await import(pathToFileURL(join(CLONE, 'jest.config.js')));
  const mappings = Object.entries(config.moduleNameMapper).filter(
    ([name]) => !name.includes('nestjs-mcp-tools'),
  );
  write(app, 'jest.config.json', { ...config, moduleNameMapper: Object.fromEntries(mappings) });
}

for (const [release, versions] of Object.entries(RELEASES)) {
  void test(`the specs pass on ${release}`, async (t) => {
    const app = emptyFolder(release.replaceAll(' ', '-'));
    await install(app, versions);
    const faults = NEST_FAULTS[release];
    const { code, output } = await attempt(app, [
      'npx',
      'jest',
      '--runInBand',
      ...(faults ? [`--testNamePattern=^(?!.*(${faults.join('|')}))`] : []),
      '--json',
      '--outputFile=results.json',
    ]);
    assert.equal(code, 0, output);

    const { numPassedTests, numPendingTests, testResults } = readJson(app, 'results.json');
    assert.ok(
      testResults.some(({ name, status }) => name.endsWith('guard-table.spec.ts') && status === 'passed'),
    );
    const installed = [
      '@nestjs/core',
      '@nestjs/platform-express',
      '@nestjs/platform-fastify',
      'class-validator',
    ].map((name) => `${name} ${readJson(app, 'node_modules', name, 'package.json').version}`);
    t.diagnostic(`${numPassedTests} tests ran and ${numPendingTests} cannot, on ${installed.join(', ')}`);
  });
}
