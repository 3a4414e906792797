import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run } from './support/processes.mjs';
import { CLONE, TARBALL } from './support/workspace.mjs';

void test('publint finds nothing', async () => {
  await run(CLONE, 'npx', 'publint', 'run', TARBALL, '--strict');
});

void test('the types are right under every module resolution', async () => {
  await run(CLONE, 'npx', 'attw', TARBALL, '--no-definitely-typed');
});

void test('the package holds the two builds and its papers, and nothing else', async () => {
  const files = (await run(CLONE, 'tar', '-tzf', TARBALL)).trim().split('\n');
  const expected = /^package\/(dist\/(esm|cjs)\/.*|package\.json|README\.md|CHANGELOG\.md|LICENSE)$/;
  assert.deepEqual(
    files.filter((name) => !expected.test(name)),
    [],
  );
});
