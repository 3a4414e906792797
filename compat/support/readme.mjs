import assert from 'node:assert/strict';
import { run, serve } from './processes.mjs';
import { CLONE, read, write } from './workspace.mjs';

const [firstScreen] = read(CLONE, 'README.md').split(/^## /m);
const blocks = [...firstScreen.matchAll(/^```(\w+)\n(.*?)^```/gms)];
assert.deepEqual(
  blocks.map(([, language]) => language),
  ['sh', 'diff', 'sh', 'ts'],
  "The README's first screen has other steps than this check follows.",
);
const [install, moduleDiff, calls, service] = blocks.map(([, , code]) => code);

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

/** Does what the README's first screen says, but takes the package from `source`, and gives the answer to its call. */
export async function followReadme(t, app, source) {
  assert.match(install, /^npm install nestjs-mcp-tools /);
  await run(app, 'bash', '-c', install.replace('nestjs-mcp-tools', '"$0"'), source);
  write(app, fileOf(service), service);
  write(app, fileOf(moduleDiff), applyDiff(read(app, fileOf(moduleDiff)), moduleDiff));

  assert.match(firstScreen, /Run `npm start`/);
  const { port } = await serve(t, app, ['npm', 'start']);
  const [curl] = /^curl (.*\\\n)*.*/m.exec(calls);
  return JSON.parse(await run(app, 'bash', '-c', curl.replace(':3000/', `:${port}/`)));
}
