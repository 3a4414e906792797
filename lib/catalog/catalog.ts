import { BootError, explainAt } from '../boot-error.js';
import type { Operation } from '../call/operation.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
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
  const [first, second] = [rival, operation].map(
    ({ pipeline: { handler } }) => `${handler.label} in ${handler.module.name}`,
  );
  const fix =
    rival.pipeline.handler.type === operation.pipeline.handler.type &&
    rival.pipeline.handler.key === operation.pipeline.handler.key
      ? 'Provide the class in one module and export it from there, or choose modules with `include`.'
      : `Give one of them another \`${field}\`.`;
  throw new BootError(`Two ${operation.kind}s are "${key}": ${first}, and ${second}. ${fix}`);
}

export async function buildCatalog(server: Compiler): Promise<Catalog> {
  const catalog: Catalog = { tools: new Map(), prompts: new Map(), resources: new Map() };
  const { filter = (tool) => tool.enabled, include } = server.options;
  for (const declared of discover(server.app, include)) {
    const { kind, name, handler, options } = declared;
    if (kind === 'tool') {
      const tool = await explainAt(handler.label, () => compileTool(server, declared));
      const isServed: unknown = filter(tool.info);
      if (isServed instanceof Promise)
        throw new BootError('McpModule: `filter` must decide at once. Make it a function that is not async.');
      if (!isServed) continue;
      if (tool.keyed && !server.ledger) {
        throw new BootError(
          `${handler.label}: idempotency keys need a store. Give McpModule \`store: redisStore(client)\`, or \`memoryStore()\` for one process.`,
        );
      }
      add(catalog.tools, name, tool, 'name');
    } else if (options.enabled === false) {
      continue;
    } else if (kind === 'prompt') {
      add(
        catalog.prompts,
        name,
        await explainAt(handler.label, () => compilePrompt(server, declared as Declared<McpPromptOptions>)),
        'name',
      );
    } else {
      const resource = await explainAt(handler.label, () =>
        compileResource(server, declared as Declared<McpResourceOptions>),
      );
      add(catalog.resources, resource.uri, resource, 'uri');
    }
  }
  return catalog;
}

export function operationsOf({ tools, resources, prompts }: Catalog): Operation[] {
  return [...tools.values(), ...resources.values(), ...prompts.values()];
}
