import type { Tree } from '@angular-devkit/schematics';
import ts from 'typescript';
import { PLUGIN_NAME } from '../schema/typescript/emitted.js';
import { append, parse, propertyOf, replace } from './source-edits.js';

const CONFIG_FILES = ['nest-cli.json', '.nest-cli.json'];

const OTHER_PLUGINS_NOTE =
  '`typeCheck` is now on, so the other plugins run too. If src/metadata.ts then fails to compile, give ' +
  '@nestjs/swagger the option `"esmCompatible": true`.';

interface Settings {
  sourceRoot?: string;
  entryFile?: string;
  compilerOptions?: {
    plugins?: (string | { name: string })[];
    builder?: string | { type: string };
    typeCheck?: boolean;
  };
}

/** The settings of one app in `nest-cli.json`. In a monorepo, a project's own setting replaces the shared one. */
export class CliConfig {
  private readonly path: string;
  private readonly shared: Settings & { projects?: Record<string, Settings> };
  private readonly projectName: string | undefined;
  private readonly project: Settings | undefined;

  constructor(
    private readonly tree: Tree,
    sourceRoot: string,
  ) {
    this.path = CONFIG_FILES.find((name) => tree.exists(name)) ?? CONFIG_FILES[0]!;
    this.shared = tree.exists(this.path) ? (tree.readJson(this.path) as Settings) : {};
    [this.projectName, this.project] =
      Object.entries(this.shared.projects ?? {}).find(([, project]) => project.sourceRoot === sourceRoot) ??
      [];
  }

  get entryFile(): string {
    return this.project?.entryFile ?? this.shared.entryFile ?? 'main';
  }

  /** Whether the app is built that way, by its settings or by one of its scripts. */
  isBuiltBy(name: 'swc' | 'rspack'): boolean {
    const { builder } = { ...this.shared.compilerOptions, ...this.project?.compilerOptions };
    const { scripts = {} } = this.tree.readJson('package.json') as { scripts?: Record<string, string> };
    return (
      (typeof builder === 'object' ? builder.type : builder) === name ||
      Object.values(scripts).some((script) => /\bnest .*(?:-b|--builder)[ =](\w+)/.exec(script)?.[1] === name)
    );
  }

  /** Gives a note, if the change also affects the app's other plugins. */
  addPlugin(): string | undefined {
    const { plugins = [], typeCheck } = { ...this.shared.compilerOptions, ...this.project?.compilerOptions };
    const isListed = plugins.some(
      (plugin) => (typeof plugin === 'string' ? plugin : plugin.name) === PLUGIN_NAME,
    );
    if (!isListed) this.set('plugins', [PLUGIN_NAME]);
    // With these builders, the CLI runs plugins only in its type check.
    if (typeCheck || !(this.isBuiltBy('swc') || this.isBuiltBy('rspack'))) return undefined;
    this.set('typeCheck', true);
    return plugins.length > Number(isListed) ? OTHER_PLUGINS_NOTE : undefined;
  }

  /** A list is added to. The shared settings are changed where they can be, since a plain `nest build` reads only those. */
  private set(option: 'plugins' | 'typeCheck', value: [string] | true): void {
    const { tree, path } = this;
    if (!tree.exists(path)) tree.create(path, '{}\n');
    const isOwn = this.project?.compilerOptions?.[option] !== undefined;
    const keys = [...(isOwn ? ['projects', this.projectName!] : []), 'compilerOptions', option];
    const file = parse(path, tree.readText(path));
    let node = (file.statements[0] as ts.ExpressionStatement).expression;
    while (keys.length > 0 && propertyOf(node, keys[0]!)) node = propertyOf(node, keys.shift()!)!;

    const code = keys.reduceRight(
      (inner, key, at) => (at === 0 ? `"${key}": ${inner}` : `{ "${key}": ${inner} }`),
      JSON.stringify(value),
    );
    if (keys.length > 0) tree.overwrite(path, append(node as ts.ObjectLiteralExpression, code));
    else if (ts.isArrayLiteralExpression(node)) tree.overwrite(path, append(node, code.slice(1, -1)));
    else tree.overwrite(path, replace(file, node.getStart(), node.end, code));
  }
}
