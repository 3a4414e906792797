import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { withTypes } from './source-text.js';

type Step = (text: string, path: string, context: { supportsStaticESM?: boolean }) => unknown;

const STEPS = ['process', 'processAsync', 'getCacheKey', 'getCacheKeyAsync'] as const;

type Transformer = Partial<Record<(typeof STEPS)[number], Step>> & { canInstrument?: boolean };

interface Factory {
  createTransformer(options: object): Transformer;
}

interface JestOptions {
  /** The transformer that compiles the file, which receives the other options. Default: `ts-jest`. */
  transformer?: string;
  [option: string]: unknown;
}

function createTransformer({ transformer = 'ts-jest', ...options }: JestOptions = {}): Transformer {
  const loaded = createRequire(resolve('package.json'))(transformer) as Factory & { default?: Factory };
  const inner = (loaded.default ?? loaded).createTransformer(options);
  const steps = STEPS.filter((name) => inner[name]).map((name): [string, Step] => [
    name,
    (text, path, context) => {
      const loader = context.supportsStaticESM ? 'import' : 'require';
      return inner[name]!(withTypes(text, path, loader), path, context);
    },
  ]);
  return { canInstrument: inner.canInstrument, ...Object.fromEntries(steps) };
}

/**
 * A Jest transformer that adds what the compiler plugin would, and hands the file on to `ts-jest` or `@swc/jest`.
 * The cache key covers the added code, so a changed interface reaches the files that use it.
 *
 * @example
 * transform: { '^.+\\.(t|j)s$': 'nestjs-mcp-tools/jest' }
 */
export = { createTransformer };
