import assert from 'node:assert/strict';
import { run, serve } from './processes.mjs';
import { CLONE, read, write } from './workspace.mjs';

const [steps] = read(CLONE, 'README.md').split(/^## Limits/m);
const blocks = [...steps.matchAll(/^```(\w+)\n(.*?)^```/gms)];
assert.deepEqual(
  blocks.map(([, language]) => language),
  ['sh', 'diff', 'sh', 'ts'],
  'The README has other steps than this check follows.',
);
const [install, moduleDiff, calls, service] = blocks.map(([, , code]) => code);

const TOKEN = 'a-token-of-the-app';
/** The README is for an app that has a login, and a new app has none. */
const LOGIN_GUARD = `
import type { ExecutionContext } from '@nestjs/common';
class JwtAuthGuard {
  canActivate(context: ExecutionContext) {
    return context.switchToHttp().getRequest().headers.authorization === 'Bearer ${TOKEN}';
  }
}
`;

const fileOf = (block) => /^ ?\/\/ (\S+)\n/.exec(block)[1];

/** Puts each added line after the line of context before it, or at the top where that is the file's name. */
function applyDiff(source, diff) {
  let at = 0;
  for (const line of diff.split('\n').slice(1).filter(Boolean)) {
    const text = line.slice(1);
    if (line.startsWith('+')) source = `${source.slice(0, at)}\n${text}\n${source.slice(at)}`;
    at = source.indexOf(text, at);
    assert.notEqual(at, -1, `A new app has no line \`${text}\`.`);
    at += text.length;
  }
  return source;
}

/** Does what the README says, but takes the package from `source`, and gives the answer to a call of the app's route. */
export async function followReadme(t, app, source) {
  assert.match(install, /^npm install nestjs-mcp-tools /);
  await run(app, 'bash', '-c', install.replace('nestjs-mcp-tools', '"$0"'), source);
  write(app, fileOf(service), service);
  write(app, fileOf(moduleDiff), LOGIN_GUARD + applyDiff(read(app, fileOf(moduleDiff)), moduleDiff));

  assert.match(steps, /Run `npm start`/);
  const { port } = await serve(t, app, ['npm', 'start']);
  const [curl] = /^curl (.*\\\n)*.*/m.exec(calls);
  const send = async (command, token = TOKEN) =>
    JSON.parse(await run(app, 'bash', '-c', `TOKEN=${token}; ${command.replace(':3000/', `:${port}/`)}`));

  assert.equal((await send(curl, 'wrong')).result, undefined);
  const { tools } = (await send(curl)).result;
  assert.deepEqual(tools.map(({ name }) => name).sort(), ['app_get_hello', 'get_hello', 'read_more']);
  return send(curl.replace('"tools/list"', '"tools/call","params":{"name":"app_get_hello"}'));
}
