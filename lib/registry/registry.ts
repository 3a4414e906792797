import { permissionsOf } from '../auth/caller.js';
import { isPermitted } from '../auth/refusals.js';
import type { Viewer } from '../call/list-guards.js';
import type { Operation, ServerRuntime } from '../call/operation.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import type { McpResourceOptions } from '../decorators/mcp-resource.decorator.js';
import type { McpRequest } from '../mcp-request.js';
import type { McpToolInfo } from '../mcp.options.js';
import { moduleClass } from '../nest/nest-app.js';
import { checkAt, BootErrors } from '../utils/boot-error.js';
import { isThenable } from '../utils/values.js';
import { checkDeclaration, type Declared } from './check-declaration.js';
import { discover } from './discovery.js';
import { compilePrompt, type Prompt } from './prompt.js';
import { compileResource, type Resource } from './resource.js';
import { infoWithoutSchemas, type SkippedRoute, skippedRoute } from './routes/skipped-route.js';
import { compileTool, type Tool } from './tool.js';

function add<T extends Operation>(table: Map<string, T>, key: string, operation: T, field: string): T {
  const rival = table.get(key);
  if (!rival) return table.set(key, operation).get(key)!;
  const [first, second] = [rival.pipeline.handler, operation.pipeline.handler];
  const places = [first, second]
    .map(({ label, module }) => `${label} in ${moduleClass(module).name}`)
    .join(', and ');
  const fix =
    first.type === second.type && first.key === second.key
      ? 'Provide the class in one module and export it from there, or choose modules with `include`.'
      : `Give one of them another \`${field}\`.`;
  throw new Error(`two ${operation.kind}s are "${key}": ${places}. ${fix}`);
}

export type Listed = Pick<Operation, 'name' | 'listing'>;

/** All that one server serves. Lists, search and calls all ask it. */
export class Registry {
  readonly tools = new Map<string, Tool>();
  readonly prompts = new Map<string, Prompt>();
  /** By URI or template. */
  readonly resources = new Map<string, Resource>();
  /** The routes without a decorator of their own that cannot be tools. */
  readonly skipped: SkippedRoute[] = [];
  /** Each may change the tools that a viewer's list shows. One that changes nothing returns what it received. */
  readonly toolListEditors: ((listed: Listed[], viewer: Viewer) => Listed[])[] = [];
  /** Gives the test that a tool must also pass to be visible to this request, if there is one. */
  toolFilterOf?: (request: McpRequest) => ((tool: Tool) => boolean) | undefined;
  /** Loads the tools that only this viewer has, or the one of that name. `tools/call` then finds them too. */
  callerToolsOf?: (viewer: Viewer, name?: string) => Promise<Tool[]>;
  private readonly listeners: (() => void)[] = [];

  private constructor(private readonly server: ServerRuntime) {}

  /** Finds and compiles the methods that the app has declared. */
  static async of(server: ServerRuntime): Promise<Registry> {
    const registry = new Registry(server);
    const errors = new BootErrors();
    for (const declared of discover(server.app, server.options, errors))
      await registry.compile(declared).catch((error: unknown) => errors.add(declared.handler.label, error));
    errors.throwIfAny();
    await checkAt('McpModule', () => {
      // For the tools that come after the boot, as those of `toolsOf` do.
      server.gate.replacedGuards.assertSkipsOnlyLogins(server.gate.guards.global);
      return server.listGuards.prepare(registry.operations);
    });
    return registry;
  }

  get operations(): Operation[] {
    return [...this.tools.values(), ...this.resources.values(), ...this.prompts.values()];
  }

  /** Compiles and checks a tool, without serving it. Returns undefined if it is disabled or filtered out. */
  async prepareTool(declared: Declared): Promise<Tool | undefined> {
    checkDeclaration(declared);
    const tool = await compileTool(this.server, declared).catch((error: unknown) =>
      this.leaveOut(declared, error),
    );
    if (!tool || !this.isServed(tool.info)) return undefined;
    if (tool.keyed && !this.server.ledger) {
      throw new Error(
        'idempotency keys need a store. Give McpModule `store: redisStore(client)`, or `memoryStore()` for one process.',
      );
    }
    return this.checked(tool);
  }

  addTool(tool: Tool): void {
    add(this.tools, tool.name, tool, 'name');
    this.notify();
  }

  removeTool(tool: Tool): void {
    if (this.tools.get(tool.name) === tool && this.tools.delete(tool.name)) this.notify();
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Whether what `visibleTo` gives of these may differ from one caller to the next. */
  dependsOnCaller(operations: Operation[]): boolean {
    return operations.some(
      (operation) => operation.permissions.length > 0 || this.server.listGuards.mayHide(operation),
    );
  }

  /** All the tools that the viewer may list, their own among them. */
  async toolsFor(viewer: Viewer): Promise<Tool[]> {
    return this.visibleTo(viewer, [...this.tools.values(), ...((await this.callerToolsOf?.(viewer)) ?? [])]);
  }

  editToolList(visible: Listed[], viewer: Viewer): Listed[] {
    return this.toolListEditors.reduce((listed, edit) => edit(listed, viewer), visible);
  }

  /** Those of `operations` whose permissions the viewer has, and whose list guards and logins admit them. */
  async visibleTo<T extends Operation>(
    viewer: Viewer,
    operations: Iterable<T>,
    ignoresUrl = false,
  ): Promise<T[]> {
    const { options, listGuards } = this.server;
    const { caller, channel, request = channel.request } = viewer;
    const isChosen = ignoresUrl ? undefined : this.toolFilterOf?.(channel.request);
    const visible = [];
    let held: readonly string[] | undefined;
    for (const operation of operations) {
      if (isChosen && operation.kind === 'tool' && !isChosen(operation as Operation as Tool)) continue;
      if (listGuards.mayHide(operation)) {
        const user: unknown = request.user;
        const passes = await listGuards.passes(operation, viewer);
        // One of its guards may just have identified the viewer.
        if (request.user !== user) held = undefined;
        if (!passes) continue;
      }
      if (operation.permissions.length > 0) held ??= await permissionsOf(options, caller, request);
      if (isPermitted(caller, held ?? [], operation.permissions)) visible.push(operation);
    }
    return visible;
  }

  /** Whether the viewer has no user and can call nothing without one, so that the answer must be a 401. */
  async needsLogin(viewer: Viewer): Promise<boolean> {
    const { gate, listGuards } = this.server;
    if (!gate.isOmitted || viewer.channel.request.user) return false;
    let wasRefused = false;
    for (const table of [this.tools, this.resources, this.prompts]) {
      for (const operation of table.values()) {
        if (listGuards.mayHide(operation) && !(await listGuards.isLoggedIn(operation, viewer)))
          wasRefused = true;
        else if (operation.permissions.length === 0 || viewer.channel.request.user) return false;
      }
    }
    return wasRefused;
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }

  private async compile(declared: Declared): Promise<void> {
    const { server } = this;
    const { kind, name, options } = declared;
    if (kind === 'tool') {
      const tool = await this.prepareTool(declared);
      return tool && this.addTool(tool);
    }
    checkDeclaration(declared);
    if (options.enabled === false) return;
    if (kind === 'prompt') {
      const prompt = await compilePrompt(server, declared as Declared<McpPromptOptions>);
      add(this.prompts, name, this.checked(prompt), 'name');
    } else {
      const resource = await compileResource(server, declared as Declared<McpResourceOptions>);
      add(this.resources, resource.uri, this.checked(resource), 'uri');
    }
  }

  private checked<T extends Operation>(operation: T): T {
    this.server.gate.replacedGuards.assertSkipsOnlyLogins(operation.pipeline.guards);
    return operation;
  }

  private isServed(info: McpToolInfo): boolean {
    const { filter } = this.server.options;
    const verdict: unknown = filter ? filter(info) : info.enabled;
    if (isThenable(verdict))
      throw new Error('`filter` must decide at once. Make it a function that is not async.');
    return Boolean(verdict);
  }

  /** A method that cannot be a tool fails the boot only if it was declared one, and is not a route that is filtered out. */
  private leaveOut(declared: Declared, error: unknown): undefined {
    const { handler, isUndeclared } = declared;
    if (handler.isRoute && !this.isServed(infoWithoutSchemas(this.server, declared))) return undefined;
    if (!isUndeclared) throw error;
    this.skipped.push(skippedRoute(this.server.app, handler, error));
    return undefined;
  }
}
