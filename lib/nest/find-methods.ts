// Finds the app's providers, controllers and routes in Nest's container.
import type { DynamicModule, Type } from '@nestjs/common';
import { BootError } from '../utils/boot-error.js';
import { lineage } from '../utils/values.js';
import { type Handler, type NestApp, provided } from './nest-app.js';
import { isScoped, nestMetadata, type NestModuleRecord, type Wrapper } from './nest-internals.js';

/** A provider or a controller, with the fields that the `Handler`s of its methods share. */
export interface ProvidedClass extends Pick<Handler, 'type' | 'module' | 'host' | 'wrapper'> {
  prototype: object;
  isController: boolean;
}

/** Reads the descriptor, so that no getter runs. */
export const methodOf = (prototype: object, key: string | symbol): unknown =>
  Object.getOwnPropertyDescriptor(lineage(prototype).find((owner) => Object.hasOwn(owner, key)) ?? {}, key)
    ?.value;

/** Reads no property of the instance, which may be a proxy that throws outside a request. */
function prototypeOf(wrapper: Wrapper): object | null | undefined {
  if (isScoped(wrapper))
    return ((wrapper.isFactory ? wrapper.token : wrapper.metatype) as Type | undefined)?.prototype as
      object | undefined;
  const instance: unknown = wrapper.instance;
  return typeof instance === 'object' && instance
    ? (Object.getPrototypeOf(instance) as object | null)
    : undefined;
}

function classOf(wrapper: Wrapper): ProvidedClass | [] {
  const prototype = prototypeOf(wrapper);
  if (!prototype) return [];
  const module = wrapper.host!;
  const type = (methodOf(prototype, 'constructor') ?? Object) as Type;
  const isController = module.controllers.get(wrapper.token) === wrapper;
  return { prototype, type, module, wrapper, host: provided(wrapper), isController };
}

export function handlerOf(
  { type, module, wrapper, host, isController }: ProvidedClass,
  key: string,
  method: Function,
): Handler {
  const isRoute = isController && nestMetadata('path', method) !== undefined;
  return { type, method, key, module, wrapper, host, isRoute, label: `${type.name}.${key}` };
}

/** The providers and controllers of these modules. An instance under two tokens counts once. */
export function providedClasses(modules: NestModuleRecord[]): ProvidedClass[] {
  const byInstance = new Map<unknown, Wrapper>();
  for (const wrapper of modules.flatMap((module) => [
    ...module.providers.values(),
    ...module.controllers.values(),
  ])) {
    const identity: unknown = isScoped(wrapper) ? wrapper : wrapper.instance;
    // Prefer the provider that built it, since that module has the dependencies of its guards.
    if (!wrapper.isAlias && (!byInstance.has(identity) || !wrapper.isNotMetatype))
      byInstance.set(identity, wrapper);
  }
  return [...byInstance.values()].flatMap(classOf);
}

/** Every route of the app's controllers, declared as a tool or not. */
export function allRoutes(app: NestApp): Handler[] {
  const wrappers = [...app.modules.values()].flatMap((module) => [...module.controllers.values()]);
  return wrappers.flatMap(classOf).flatMap((controller) => {
    const keys = new Set(
      lineage(controller.prototype).flatMap((holder) => Object.getOwnPropertyNames(holder)),
    );
    keys.delete('constructor');
    return [...keys]
      .flatMap((key) => {
        const method = methodOf(controller.prototype, key);
        return typeof method === 'function' ? handlerOf(controller, key, method) : [];
      })
      .filter(({ isRoute }) => isRoute);
  });
}

/** The modules that the `include` option names, or all of them. */
export function includedModules(
  app: NestApp,
  include: (Type | DynamicModule)[] | undefined,
): NestModuleRecord[] {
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
