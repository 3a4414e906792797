// SWC and Rspack take no compiler plugins, so the Nest CLI writes the plugin's output to `metadata.ts`.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { attempt, isRecord } from '../../utils/values.js';
import { type EmittedTypes, PLUGIN_NAME, TYPES_PROPERTY } from './emitted.js';

type LoadMetadata = () => Promise<Record<string, unknown>>;
type Entry = [module: Promise<Record<string, Function>>, classes: Record<string, EmittedTypes>];

/** SWC builds the file to beside `main.js`. It is read first, since an app may have its own file of that name. */
function besideEntryFile(): LoadMetadata | undefined {
  const path = resolve(dirname(process.argv[1] ?? '.'), 'metadata.js');
  if (!attempt(() => readFileSync(path, 'utf8'))?.includes(`"${PLUGIN_NAME}": {`)) return undefined;
  // A bundler would try to follow an `import()` or an imported `createRequire`.
  const load = process.getBuiltinModule('node:module').createRequire(path);
  return (load(path) as { default: LoadMetadata }).default;
}

/** Puts the types on their classes. Any that tsc or a test's transformer has put there are newer, and stay. */
export async function applyPluginMetadata(load = besideEntryFile()): Promise<void> {
  const ours = (await load?.())?.[PLUGIN_NAME];
  for (const [module, classes] of isRecord(ours) ? (ours.classes as Entry[]) : []) {
    const exported = await module;
    for (const [name, value] of Object.entries(classes)) {
      const type = exported[name];
      if (type && !Object.hasOwn(type, TYPES_PROPERTY))
        Object.defineProperty(type, TYPES_PROPERTY, { configurable: true, value });
    }
  }
}
