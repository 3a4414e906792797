import type { DynamicModule, Type } from '@nestjs/common';
import { BootError, type Mistakes } from '../utils/boot-error.js';
import { type Declaration, ownDeclarations } from '../decorators/declarations.js';
import { isExcluded } from '../decorators/mcp-exclude.decorator.js';
import type { McpMethodOptions } from '../decorators/mcp-tool.decorator.js';
import { allRoutesOptions } from '../decorators/mcp-tools.decorator.js';
import type { McpServerOptions } from '../mcp.options.js';
import { headerArgumentsOf } from '../parameters/route/header-arguments.js';
import { noteExtraModels } from '../schema/dto/swagger-models.js';
import { provided } from '../nest/enhancers.js';
import type { Handler, NestApp } from '../nest/nest-app.js';
import { isScoped, nestMetadata, type NestModuleRecord, type Wrapper } from '../nest/nest-internals.js';
import { checkOptions, TEXT } from '../utils/option-rules.js';
import { lineage, isRecord } from '../utils/values.js';
import { snakeCase } from '../utils/name-words.js';
import { undeclaredRoutes } from './routes/select-routes.js';

export interface Declared<Options extends McpMethodOptions = McpMethodOptions> {
  kind: Declaration['kind'];
  name: string;
  handler: Handler;
  options: Options;
  /** A route without a decorator of its own, which is left out if it cannot be a tool. */
  isUndeclared?: boolean;
  /** The request headers that a route takes as arguments. */
  headerArguments?: string[];
}

const methodOf = (prototype: object, key: string | symbol): unknown =>
  Object.getOwnPropertyDescriptor(lineage(prototype).find((owner) => Object.hasOwn(owner, key)) ?? {}, key)
    ?.value;

/** Reads no property of the instance, which may be a proxy that throws outside a request. */
function prototypeOf(wrapper: Wrapper): object | undefined {
  if (isScoped(wrapper))
    return ((wrapper.isFactory ? wrapper.token : wrapper.metatype) as Type | undefined)?.prototype as
      object | undefined;
  const instance: unknown = wrapper.instance;
  return typeof instance === 'object' && instance
    ? ((Object.getPrototypeOf(instance) as object | null) ?? undefined)
    : undefined;
}

/** A decorator that replaces the method without copying its metadata would silently drop the guards below it. */
function assertMetadataKept(decorated: object, method: object): void {
  const isKept = (key: unknown): boolean => {
    const [before, after] = [decorated, method].map((holder) => Reflect.getMetadata(key, holder) as unknown);
    return Array.isArray(before) && Array.isArray(after)
      ? before.every((item) => after.includes(item))
      : Reflect.hasMetadata(key, method);
  };
  const lost =
    decorated === method ? [] : Reflect.getOwnMetadataKeys(decorated).filter((key) => !isKept(key));
  if (lost.length === 0) return;
  throw new Error(
    `a decorator replaced the method and lost its metadata (${lost.map(String).join(', ')}), so its guards ` +
      'cannot be run. Move that decorator below all the others, or have it copy the metadata.',
  );
}

/** As with routes, an override that is not decorated again is not served. */
function declarationsOf(prototype: object): Declaration[] {
  const chain = lineage(prototype);
  return chain.flatMap((owner, depth) =>
    ownDeclarations(owner).filter(
      ({ key }) => !chain.slice(0, depth).some((heir) => Object.hasOwn(heir, key)),
    ),
  );
}

function checkAllRoutes(options: unknown, isController: boolean): void {
  if (!isController)
    throw new Error(
      "@McpTools() declares a controller's routes. On a provider, put @McpTool on each method.",
    );
  if (!isRecord(options)) throw new Error("@McpTools takes an object, such as { prefix: 'cars_' }.");
  checkOptions(options, { prefix: TEXT }, '', { exclude: 'Put @McpExclude() on the method.' });
}

function declaredIn(wrapper: Wrapper, mistakes: Mistakes): Declared[] {
  const prototype = prototypeOf(wrapper);
  if (!prototype) return [];
  const module = wrapper.host!;
  const isController = module.controllers.get(wrapper.token) === wrapper;
  const type = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value as Type | undefined;
  const wholeController = type && allRoutesOptions(type);
  if (wholeController) mistakes.during(type.name, () => checkAllRoutes(wholeController, isController));
  const declarations = declarationsOf(prototype);
  if (declarations.length === 0) return [];

  const owner = (type ?? prototype.constructor) as Type;
  const declare = ({ kind, key, options: given, decorated }: Declaration, label: string): Declared => {
    const method = methodOf(prototype, key);
    if (typeof decorated !== 'function' || typeof method !== 'function' || typeof key !== 'string')
      throw new Error(
        `only a named instance method can be a ${kind}. Make it one: not static, no getter, no property.`,
      );
    assertMetadataKept(decorated, method);
    const options = (given ?? {}) as McpMethodOptions;
    const name = options.name ?? ((kind === 'tool' && wholeController?.prefix) || '') + snakeCase(key);
    const isRoute = isController && nestMetadata('path', method) !== undefined;
    const handler = {
      type: owner,
      method,
      module,
      key,
      wrapper,
      host: provided<object>(wrapper),
      label,
      isRoute,
    };
    return { kind, name, options, handler };
  };
  return declarations.flatMap((declaration) => {
    const label = `${owner.name}.${String(declaration.key)}`;
    return isExcluded(owner, declaration.key)
      ? []
      : (mistakes.during(label, () => declare(declaration, label)) ?? []);
  });
}

/** Every route of the app's controllers, declared as a tool or not. */
export function allRoutes(app: NestApp): Handler[] {
  const controllers = [...app.modules.values()].flatMap((module) => [...module.controllers.values()]);
  return controllers.flatMap((wrapper) => {
    const prototype = prototypeOf(wrapper) ?? {};
    const type = prototype.constructor as Type;
    const keys = new Set(lineage(prototype).flatMap((holder) => Object.getOwnPropertyNames(holder)));
    return [...keys].flatMap((key): Handler[] => {
      const method = methodOf(prototype, key);
      if (key === 'constructor' || typeof method !== 'function' || nestMetadata('path', method) === undefined)
        return [];
      const label = `${type.name}.${key}`;
      return [
        { type, method, key, label, wrapper, module: wrapper.host!, host: provided(wrapper), isRoute: true },
      ];
    });
  });
}

function searchedModules(app: NestApp, include: (Type | DynamicModule)[] | undefined): NestModuleRecord[] {
  const modules = [...app.modules.values()];
  const wanted = include?.map((entry) => (typeof entry === 'object' ? entry.module : entry));
  const absent = wanted?.findIndex((type) => !modules.some((module) => module.metatype === type)) ?? -1;
  if (absent >= 0) {
    throw new BootError(
      `McpModule: \`include\` names ${wanted![absent]?.name}, which is no module of this app. Import it, or take it out.`,
    );
  }
  return modules.filter((module) => wanted?.includes(module.metatype) ?? true);
}

/** Every decorated method of these modules' providers and controllers. An instance under two tokens counts once. */
function declaredMethods(modules: NestModuleRecord[], mistakes: Mistakes): Declared[] {
  const homes = new Map<unknown, Wrapper>();
  const wrappers = modules
    .flatMap((module) => [...module.providers.values(), ...module.controllers.values()])
    .filter((wrapper) => !wrapper.isAlias);
  const identity = (wrapper: Wrapper): unknown => (isScoped(wrapper) ? wrapper : wrapper.instance);
  // The provider that built it, where there is one: its module has what its guards need.
  for (const wrapper of wrappers)
    if (!homes.has(identity(wrapper)) || !wrapper.isNotMetatype) homes.set(identity(wrapper), wrapper);
  return [...homes.values()].flatMap((wrapper) => declaredIn(wrapper, mistakes));
}

/** All that a server is asked to serve: decorated methods, and then the routes of `routes` and `@McpTools()`. */
export function discover(app: NestApp, options: McpServerOptions, mistakes: Mistakes): Declared[] {
  const modules = searchedModules(app, options.include);
  const declared = declaredMethods(modules, mistakes);
  const routes = allRoutes(app);
  for (const holder of new Set(
    [...routes, ...declared.map(({ handler }) => handler)].flatMap(({ type, method }) => [type, method]),
  ))
    noteExtraModels(holder);
  const searched = routes.filter(({ module }) => modules.includes(module));
  const all = [...declared, ...undeclaredRoutes(app, options, searched, declared)];
  if (!options.headerArguments) return all;
  const headersOf = headerArgumentsOf(app, routes, options.headerArguments);
  return all.map((one) => (one.handler.isRoute ? { ...one, headerArguments: headersOf(one.handler) } : one));
}
