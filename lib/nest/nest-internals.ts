// The imports of Nest's private modules. No file outside this folder reads a member of what they give.
import * as common from '@nestjs/common';
import {
  type ExecutionContext,
  type HttpServer,
  type NestInterceptor,
  type RequestMethod,
  type Type,
  UseFilters,
  UseGuards,
  UseInterceptors,
  UsePipes,
  type VersioningOptions,
  VersioningType,
} from '@nestjs/common';
import * as constants from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import {
  type ApplicationConfig,
  type ContextId,
  ContextIdFactory,
  type ModulesContainer,
} from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import { Injector } from '@nestjs/core/injector/injector.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { InterceptorsConsumer } from '@nestjs/core/interceptors/interceptors-consumer.js';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import { BootError } from '../utils/boot-error.js';
import { lineage } from '../utils/values.js';

export { REQUEST_CONTEXT_ID, RouteParamtypes };
export type NestModuleRecord = Module;
export type Wrapper = InstanceWrapper;
export type EnhancerKind = 'guard' | 'interceptor' | 'pipe' | 'filter';

const METADATA = {
  guard: constants.GUARDS_METADATA,
  interceptor: constants.INTERCEPTORS_METADATA,
  pipe: constants.PIPES_METADATA,
  filter: constants.EXCEPTION_FILTERS_METADATA,
  caught: constants.FILTER_CATCH_EXCEPTIONS,
  parameters: constants.ROUTE_ARGS_METADATA,
  passthrough: constants.RESPONSE_PASSTHROUGH_METADATA,
  path: constants.PATH_METADATA,
  verb: constants.METHOD_METADATA,
  version: constants.VERSION_METADATA,
  status: constants.HTTP_CODE_METADATA,
  headers: constants.HEADERS_METADATA,
  sse: constants.SSE_METADATA,
  redirect: constants.REDIRECT_METADATA,
  render: constants.RENDER_METADATA,
  modulePath: constants.MODULE_PATH,
  routeSchema: '__fastify_route_schema__',
  serializeOptions: 'class_serializer:options',
};

const GLOBALS = {
  guard: ['getGlobalGuards', 'getGlobalRequestGuards'],
  interceptor: ['getGlobalInterceptors', 'getGlobalRequestInterceptors'],
  pipe: ['getGlobalPipes', 'getGlobalRequestPipes'],
  filter: ['getGlobalFilters', 'getGlobalRequestFilters'],
} as const;

const WRAPPER_MEMBERS =
  'id token metatype host instance isAlias isFactory isNotMetatype isTransient isDependencyTreeStatic ' +
  'isDependencyTreeDurable getCtorMetadata getPropertiesMetadata getInstanceByContextId';

const injector = new Injector();
const interceptors = new InterceptorsConsumer();

/** Whether the keys in `METADATA` are still those that `@UseGuards()` and its like write. Returns the ones that are not. */
function unreadEnhancers(): string[] {
  const nothing = (): never => undefined as never;
  const enhancer = { canActivate: nothing, intercept: nothing, transform: nothing, catch: nothing };
  const decorators = { guard: UseGuards, interceptor: UseInterceptors, pipe: UsePipes, filter: UseFilters };
  return Object.entries(decorators).flatMap(([kind, use]) => {
    class Probe {}
    const method = { value: (): void => undefined };
    use(enhancer)(Probe);
    use(enhancer)(Probe.prototype, 'method', method);
    const isFound = (target: object): boolean =>
      nestMetadata<unknown[]>(kind as EnhancerKind, target)?.[0] === enhancer;
    return isFound(Probe) && isFound(method.value) ? [] : [`the ${kind} metadata`];
  });
}

/** The names, of a list with spaces between them, that `owner` does not have. */
const lacking = (owner: object | undefined, names: string): string[] =>
  names.split(' ').filter((name) => !owner || !(name in owner));

function assertNone(missing: string[]): void {
  if (missing.length === 0) return;
  throw new BootError(
    `This release of Nest lacks ${missing.join(', ')}, without which tools cannot be served safely. ` +
      'Upgrade nestjs-mcp-tools, or go back to a release of Nest that it supports.',
  );
}

/** For the private members that only some apps need, which are checked where the boot comes to use them. */
export const assertMembers = (owner: object, names: string): void => assertNone(lacking(owner, names));

/** Fails the boot if Nest lacks a private member that this folder uses. Fields are looked for on real instances. */
export function assertKnownNest(config: ApplicationConfig, modules: ModulesContainer): void {
  if (!('IntrinsicException' in common))
    throw new BootError(
      'nestjs-mcp-tools needs Nest 11 or 12, and this app has Nest 10 or earlier. Upgrade Nest.',
    );
  const [module] = modules.values();
  assertNone([
    ...Object.entries({ ...METADATA, REQUEST_CONTEXT_ID, STATIC_CONTEXT }).flatMap(([name, value]) =>
      value ? [] : [name],
    ),
    ...unreadEnhancers(),
    ...lacking(RouteParamtypes, 'REQUEST RESPONSE NEXT BODY QUERY PARAM HEADERS FILE FILES RAW_BODY'),
    ...lacking(config, Object.values(GLOBALS).flat().join(' ')),
    ...lacking(config, 'getGlobalPrefix getVersioning enableVersioning'),
    ...lacking(injector, 'loadPerContext loadPrototype loadInjectable'),
    ...lacking(interceptors, 'intercept'),
    ...lacking(modules, 'applicationId'),
    ...lacking(module, 'name metatype imports providers controllers injectables addInjectable distance'),
    ...lacking(module?.providers?.values().next().value, WRAPPER_MEMBERS),
    ...lacking(ExecutionContextHost?.prototype, 'switchToHttp switchToRpc'),
    ...lacking(RouteParamsFactory?.prototype, 'exchangeKeyForValue'),
    ...lacking(RoutePathFactory?.prototype, 'create'),
  ]);
}

export function nestMetadata<T>(name: keyof typeof METADATA, target: object, key?: string): T | undefined {
  return Reflect.getMetadata(METADATA[name], target, key!) as T | undefined;
}

/** What `@UseGuards()` or its like names on a class, and then on its method. */
export const enhancerMetadata = (
  kind: EnhancerKind,
  { type, method }: { type: Type; method: Function },
): unknown[] => [type, method].flatMap((holder) => nestMetadata<unknown[]>(kind, holder) ?? []);

const NEST_KEYS = new Set<unknown>(Object.values({ ...constants, ...METADATA }));

export const isNestMetadataKey = (key: unknown): boolean => NEST_KEYS.has(key);

/** The hooks that Nest's adapters add to every app. Nest 11 has one for each of these steps. */
const REQUEST_STEP =
  /this\.(on(Request|Response)Hook|corsHook|isRoutableRequestTarget|versionExtractorErrors)/;
/** It only ends keep-alive during a shutdown, and leaves the body alone. */
const SHUTDOWN_STEP = /this\.closeConnectionOnShutdown/;

/** Nest's own adapter class, not an app's subclass of it. Only `AbstractHttpAdapter` and `Function.prototype` come after it. */
const nestAdapterClass = (type: Function): Function => lineage(type).at(-3) as Function;

/** Whether this is one of the hooks that Nest's adapter adds to every app, and has nothing to run. */
export function isIdleAdapterHook(adapter: HttpServer, hook: Function): boolean {
  const source = String(hook);
  const hasWork = Object.entries(adapter).some(([name, value]) => /Hook$|^return503/.test(name) && value);
  const isIdle = SHUTDOWN_STEP.test(source) || (!hasWork && REQUEST_STEP.test(source));
  // An app's own hook may use the same names, and must not be skipped.
  return isIdle && String(nestAdapterClass(adapter.constructor)).includes(source);
}

export const versioningOf = (config: ApplicationConfig): VersioningOptions | undefined =>
  config.getVersioning();

/** A version cannot be written into a request for a custom extractor, so `versionOf` supplies it for internal requests. */
export function overrideVersion(
  config: ApplicationConfig,
  versionOf: (request: object) => string | undefined,
): void {
  const options = config.getVersioning();
  if (options?.type !== VersioningType.CUSTOM) return;
  const extractor = (request: unknown): string | string[] =>
    versionOf(request as object) ?? options.extractor(request);
  config.enableVersioning({ ...options, extractor });
}

/** The app's global enhancers of one kind: the live list of instances, and the providers that are scoped. */
export function globalEnhancers(config: ApplicationConfig, kind: EnhancerKind): [unknown[], Wrapper[]] {
  const [fixed, scoped] = GLOBALS[kind];
  return [config[fixed](), config[scoped]()];
}

export function isScoped(wrapper: Wrapper): boolean {
  return wrapper.isTransient || !wrapper.isDependencyTreeStatic();
}

export function dependenciesOf(wrapper: Wrapper): Wrapper[] {
  const properties = wrapper.getPropertiesMetadata() ?? [];
  return [...(wrapper.getCtorMetadata() ?? []), ...properties.map((property) => property.wrapper)].filter(
    Boolean,
  );
}

/** Builds an enhancer that no `@UseGuards()` or its like in `module` names, as Nest would have built it. */
export async function addEnhancer(module: Module, type: Type, kind: EnhancerKind): Promise<Wrapper> {
  module.addInjectable(type, kind);
  injector.loadPrototype(module.injectables.get(type)!, module.injectables);
  const wrapper = module.injectables.get(type)!;
  await injector.loadInjectable(wrapper, module);
  return wrapper;
}

export function loadScoped<T>(wrapper: Wrapper, contextId: ContextId): Promise<T> {
  const module = wrapper.host!;
  const collection = [module.injectables, module.controllers].find(
    (held) => held.get(wrapper.token) === wrapper,
  );
  return injector.loadPerContext(
    wrapper.instance as T,
    module,
    collection ?? module.providers,
    contextId,
    wrapper,
  );
}

/** The instance of a transient enhancer for the class `owner`. Reuses the one that Nest built, if there is one. */
export async function loadTransient<T>(wrapper: Wrapper, owner?: Wrapper): Promise<T> {
  const held = owner && wrapper.getInstanceByContextId(STATIC_CONTEXT, owner.id);
  return held?.isResolved ? (held.instance as T) : loadScoped<T>(wrapper, ContextIdFactory.create());
}

export function contextIdOf(request: object): ContextId | undefined {
  const holder = request as { [REQUEST_CONTEXT_ID]?: ContextId; raw?: object };
  return holder[REQUEST_CONTEXT_ID] ?? (holder.raw as typeof holder | undefined)?.[REQUEST_CONTEXT_ID];
}

/** The request's context id, made by the app's strategy where it has none. `isNew` tells which. */
export function claimContextId(request: object, sharesRaw: boolean): { id: ContextId; isNew: boolean } {
  const isNew = !(request as { [REQUEST_CONTEXT_ID]?: ContextId })[REQUEST_CONTEXT_ID];
  const id = ContextIdFactory.getByRequest(request, sharesRaw ? ['raw'] : []);
  if (isNew) Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: id, configurable: true });
  return { id, isNew };
}

/** Nest 12's upload interceptors remove the files that they stored for a request with this mark. */
export function markRejectedByPipes(request: object): void {
  Object.defineProperty(request, Symbol.for('nestjs:rejected-by-pipes'), { value: true, configurable: true });
}

/** Makes Nest destroy these modules before all others. It goes by distance from the root, nearest first. */
export function destroyFirst(modules: ModulesContainer, type: Type): void {
  for (const module of modules.values()) if (module.metatype === type) module.distance = -1;
}

/** A microservice guard would read the HTTP request as its message, find nothing to refuse, and admit the call. */
class HttpOnlyContext extends ExecutionContextHost {
  override switchToRpc(): never {
    throw new Error(
      'A tool runs in an HTTP context. Read its arguments from switchToHttp().getRequest().body.',
    );
  }
}

/** A route gets Nest's own context, the same that its guards see on any other request. */
export function httpContext(
  { type, method, isRoute }: { type: Type; method: Function; isRoute?: boolean },
  ...args: [request: unknown, response: unknown, next: unknown]
): ExecutionContext {
  return isRoute === false
    ? new HttpOnlyContext(args, type, method)
    : new ExecutionContextHost(args, type, method);
}

export function intercept(
  chain: NestInterceptor[],
  context: ExecutionContext,
  instance: object,
  next: () => Promise<unknown>,
): Promise<unknown> {
  const handler = context.getHandler() as () => unknown;
  return interceptors.intercept(chain, context.getArgs(), instance, handler, next, 'http');
}

/** Reads what `@Headers()`, `@Ip()` and Nest's other built-in parameter decorators give. */
export function builtInParameter(
  config: ApplicationConfig,
  type: number,
  data: unknown,
): (request: unknown, response?: unknown) => unknown {
  const factory = Reflect.construct(RouteParamsFactory, [config]) as RouteParamsFactory;
  return (req, res) =>
    factory.exchangeKeyForValue(type, data as string, { req: req as object, res, next: () => undefined });
}

export type RouteVersion = Parameters<RoutePathFactory['create']>[0]['methodVersion'];

/** The path under which Nest registers a route, and its version. Of several, the first. */
export function routeAddress(
  config: ApplicationConfig,
  modules: ModulesContainer,
  route: { module: Module; type: Type; method: Function },
): { path: string; version: RouteVersion } {
  const first = (target: object): string =>
    [nestMetadata<string | string[]>('path', target) ?? '/'].flat()[0]!;
  const versioningOptions = config.getVersioning();
  const version =
    versioningOptions &&
    (nestMetadata<RouteVersion>('version', route.method) ??
      nestMetadata<RouteVersion>('version', route.type) ??
      versioningOptions.defaultVersion);
  const prefix = config.getGlobalPrefix();
  const [path] = new RoutePathFactory(config).create(
    {
      globalPrefix: prefix && `/${prefix.replace(/^\//, '')}`,
      modulePath:
        (Reflect.getMetadata(METADATA.modulePath + modules.applicationId, route.module.metatype) as string) ??
        nestMetadata<string>('modulePath', route.module.metatype),
      ctrlPath: first(route.type),
      methodPath: first(route.method),
      methodVersion: version,
      versioningOptions,
    },
    nestMetadata<RequestMethod>('verb', route.method),
  );
  return { path: path!, version };
}
