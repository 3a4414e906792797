import { explainAt } from '../utils/boot-error.js';
import type { Operation } from '../call/operation.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
import { isThenable } from '../utils/values.js';
import { checkDeclaration } from './check-declaration.js';
import { type Declared, discover } from './discovery.js';
import type { Compiler } from './method-operation.js';
import { compilePrompt, type Prompt } from './prompt.js';
import { compileResource, type Resource } from './resource.js';
import { compileTool, type Tool } from './tool.js';

/** All that one server serves: tools and prompts by name, resources by URI or template. */
export interface Catalog {
  tools: Map<string, Tool>;
  prompts: Map<string, Prompt>;
  resources: Map<string, Resource>;
}

function add<T extends Operation>(table: Map<string, T>, key: string, operation: T, field: string): void {
  const rival = table.get(key);
  if (!rival) return void table.set(key, operation);
  const [first, second] = [rival.pipeline.handler, operation.pipeline.handler];
  const places = [first, second].map(({ label, module }) => `${label} in ${module.name}`).join(', and ');
  const fix =
    first.type === second.type && first.key === second.key
      ? 'Provide the class in one module and export it from there, or choose modules with `include`.'
      : `Give one of them another \`${field}\`.`;
  throw new Error(`two ${operation.kind}s are "${key}": ${places}. ${fix}`);
}

function isServed({ options: { filter } }: Compiler, { info }: Tool): boolean {
  const verdict: unknown = filter ? filter(info) : info.enabled;
  if (isThenable(verdict))
    throw new Error('`filter` must decide at once. Make it a function that is not async.');
  return Boolean(verdict);
}

async function addDeclared(catalog: Catalog, server: Compiler, declared: Declared): Promise<void> {
  checkDeclaration(declared);
  const { kind, name, options } = declared;
  if (kind === 'tool') {
    const tool = await compileTool(server, declared);
    if (!isServed(server, tool)) return;
    if (tool.keyed && !server.ledger) {
      throw new Error(
        'idempotency keys need a store. Give McpModule `store: redisStore(client)`, or `memoryStore()` for one process.',
      );
    }
    return add(catalog.tools, name, tool, 'name');
  }
  if (options.enabled === false) return;
  if (kind === 'prompt') {
    const prompt = await compilePrompt(server, declared as Declared<McpPromptOptions>);
    return add(catalog.prompts, name, prompt, 'name');
  }
  const resource = await compileResource(server, declared as Declared<McpResourceOptions>);
  add(catalog.resources, resource.uri, resource, 'uri');
}

export async function buildCatalog(server: Compiler): Promise<Catalog> {
  const catalog: Catalog = { tools: new Map(), prompts: new Map(), resources: new Map() };
  for (const declared of discover(server.app, server.options.include))
    await explainAt(declared.handler.label, () => addDeclared(catalog, server, declared));
  return catalog;
}

export function operationsOf({ tools, resources, prompts }: Catalog): Operation[] {
  return [...tools.values(), ...resources.values(), ...prompts.values()];
}
