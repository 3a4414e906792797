// `npm start` in a fresh clone, called by the MCP Inspector's CLI.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { attempt, rpc, run, serve } from './support/processes.mjs';
import { CLONE, emptyFolder, readJson, write } from './support/workspace.mjs';

const CONNECT_LINE = /claude mcp add --transport http \S+ (\S+) --header "([^"]+)"/;

async function installInspector() {
  const folder = emptyFolder('inspector');
  const { node } = readJson(CLONE, 'conformance/package.json').devDependencies;
  write(folder, 'package.json', { dependencies: { '@modelcontextprotocol/inspector': '2.19.0', node } });
  await run(folder, 'npm', 'install');
  const bin = (name) => join(folder, 'node_modules/.bin', name);
  return (...flags) =>
    attempt(folder, [bin('node'), bin('mcp-inspector'), '--cli', ...flags], { HOME: folder });
}

void test('the cars sample', async (t) => {
  const inspector = await installInspector();
  const { origin, output } = await serve(t, CLONE, ['npm', 'start'], CONNECT_LINE);
  const [, url, header] = CONNECT_LINE.exec(output);
  const inspect = async (...flags) => {
    const { code, stdout, output } = await inspector(
      url,
      '--transport',
      'http',
      '--header',
      header,
      ...flags,
    );
    assert.equal(code, 0, output);
    return JSON.parse(stdout);
  };

  await t.test('lists its tools for the printed token', async () => {
    const { tools } = await inspect('--method', 'tools/list');
    const names = tools.map(({ name }) => name);
    assert.ok(names.includes('search_cars') && names.includes('get_car'), names.join());
  });

  await t.test('answers a call with the printed token', async () => {
    const result = await inspect('--method', 'tools/call', '--tool-name', 'get_car', '--tool-arg', 'id=1');
    assert.equal(result.structuredContent.id, 1);
  });

  await t.test('answers 401 without it', async () => {
    assert.equal((await rpc(origin, 'tools/list', {})).status, 401);
    const { code, output } = await inspector(url, '--transport', 'http', '--method', 'tools/list');
    assert.notEqual(code, 0);
    assert.match(output, /401|unauthorized|auth_required/i);
  });
});
