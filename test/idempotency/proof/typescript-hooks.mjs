// Lets a child process run the library's source, as jest does, so that no test meets a stale build.
import { readFile } from 'node:fs/promises';
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';
import { transform } from '@swc/core';

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  const entry = /^nestjs-mcp-tools(?:\/(.+))?$/.exec(specifier);
  if (entry) return next(new URL(`../../../lib/${entry[1] ?? 'index'}.ts`, import.meta.url).href, context);
  if (specifier === './ui-bundle.js')
    return next(new URL('../../explorer/ui-bundle.ts', import.meta.url).href, context);
  const isSource = specifier.startsWith('.') && context.parentURL?.endsWith('.ts');
  return next(isSource ? specifier.replace(/\.js$/, '.ts') : specifier, context);
}

export async function load(url, context, next) {
  if (!url.endsWith('.ts')) return next(url, context);
  const { code } = await transform(await readFile(new URL(url), 'utf8'), {
    jsc: {
      target: 'es2023',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true },
    },
  });
  return { format: 'module', source: code, shortCircuit: true };
}
