import assert from 'node:assert/strict';
import { cpSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { emptyFolder, read, write } from './workspace.mjs';

const PACKAGES = ['@nestjs/common', '@nestjs/core', '@nestjs/platform-express'];

function replaceInNest(modules, pattern, replacement) {
  const scope = join(modules, '@nestjs');
  const files = readdirSync(scope, { recursive: true }).filter((name) => name.endsWith('.js'));
  const changed = files.filter((name) => read(scope, name).search(pattern) >= 0);
  assert.notEqual(changed.length, 0, `Nest has nothing that matches ${pattern}.`);
  for (const name of changed) write(scope, name, read(scope, name).replace(pattern, replacement));
}

const rename = (name) => (modules) => replaceInNest(modules, new RegExp(`\\b${name}\\b`, 'g'), `${name}2`);

/** Changes that a later Nest might make to its private API. Each leaves a Nest that works by itself. */
export const MOVES = {
  'GUARDS_METADATA has another name': rename('GUARDS_METADATA'),
  'getGlobalGuards has another name': rename('getGlobalGuards'),
  'getGlobalRequestGuards has another name': rename('getGlobalRequestGuards'),
  'loadPerContext has another name': rename('loadPerContext'),
  'a private file is elsewhere': (modules) => {
    const folder = join(modules, '@nestjs/core/interceptors');
    renameSync(join(folder, 'interceptors-consumer.js'), join(folder, 'interceptors-consumer2.js'));
    rename('interceptors-consumer')(modules);
  },
  'guards are stored under a new key, and the old constant is left': (modules) =>
    replaceInNest(modules, /(?<=Metadata\)?\(|callback, |token, |\[)[\w.]*GUARDS_METADATA/g, "'guards:2'"),
  'getGlobalGuards gives a copy of the list': (modules) =>
    replaceInNest(modules, /return this\.globalGuards;/, 'return [...this.globalGuards];'),
};

/** A copy of a built app with a Nest of its own, changed by `move`. It finds its other packages in the app. */
export function withMovedNest(app, move) {
  const copy = emptyFolder(app, 'moved');
  const paths = [
    'package.json',
    'dist',
    ...[...PACKAGES, 'nestjs-mcp-tools'].map((name) => `node_modules/${name}`),
  ];
  for (const path of paths) cpSync(join(app, path), join(copy, path), { recursive: true });
  move(join(copy, 'node_modules'));
  return copy;
}
