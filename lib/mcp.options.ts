import type { ToolAnnotations } from '@modelcontextprotocol/server';
import type { CanActivate, DynamicModule, FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';
import type { ModuleRef } from '@nestjs/core';
import type { McpOAuth } from './mcp-oauth.js';
import type { McpRequest, Unchecked } from './mcp-request.js';
import type { McpTaskRunner } from './mcp-task-runner.js';
import type { McpCallerTool } from './mcp-tool-definition.js';
import type { ObjectSchema } from './schema/model/types.js';
import type { McpStore } from './store/mcp-store.js';
import type { Awaitable } from './utils/values.js';

/**
 * Says who is calling. Anything but `{ user }` is a 401; throw an `HttpException` to choose the refusal.
 *
 * @example
 * const authenticate: McpAuthenticate = async (request, moduleRef) => {
 *   const key = await moduleRef.get(KeysService, { strict: false }).find(request.headers['x-api-key']);
 *   return key ? { user: key.owner, permissions: key.scopes } : false;
 * };
 */
export type McpAuthenticate = (
  request: Unchecked,
  moduleRef: ModuleRef,
) => Awaitable<{ user: unknown; permissions?: readonly string[] } | false | null | undefined>;

/**
 * Who reaches the endpoint.
 *
 * @example
 * McpModule.forRoot({ auth: { guards: [ApiKeyGuard], actAs: (user) => ({ authorization: bearerFor(user) }) } });
 */
export interface McpAuthOptions {
  /** Run first on every request, against the endpoint, and again against a method that has decorators of the app's. */
  guards?: (Type<CanActivate> | CanActivate)[];
  /** Runs after `guards`. */
  authenticate?: McpAuthenticate;
  /** Needed to reach the endpoint at all. */
  permissions?: string[];
  /** Gives the app's own credential for the caller. The method's request carries it, so no guard is skipped. */
  actAs?: (user: Unchecked, moduleRef: ModuleRef) => Awaitable<Record<string, string>>;
  /** Guards whose login is skipped, by exact class, once the endpoint has set `request.user`. */
  replaces?: Type<CanActivate>[];
  /** Guards of `replaces` or `guards` that only log in, so they can be skipped whole. No other guard ever is. */
  loginOnly?: (Type<CanActivate> | CanActivate)[];
  oauth?: McpOAuth;
}

/**
 * A tool, as `filter` and `McpService.listTools()` see it.
 *
 * @example
 * McpModule.forRoot({ filter: (tool) => tool.enabled && tool.annotations.readOnlyHint === true });
 */
export interface McpToolInfo {
  name: string;
  description: string;
  inputSchema: ObjectSchema;
  outputSchema?: ObjectSchema;
  annotations: ToolAnnotations;
  toolset: string;
  enabled: boolean;
  permissions: string[];
  /** By name, in the order in which they run. */
  guards: string[];
  /** Such as `'CarsService.searchCars'`. */
  handler: string;
  server: string;
}

/**
 * A route, as the function of `routes` receives it.
 *
 * @example
 * McpModule.forRoot({ auth: false, routes: (route) => route.method === 'GET' && !route.tags.includes('admin') });
 */
export interface McpRouteInfo {
  /** Such as `'GET'`. */
  method: string;
  /** With the global prefix and the version: `'/api/v1/cars/:id'`. */
  path: string;
  controller: Type;
  /** The name of the controller's method. */
  handler: string;
  /** Those of `@ApiTags`. */
  tags: string[];
}

/**
 * A route that `routes` or `@McpTools()` would serve, and that cannot be a tool.
 *
 * @example
 * for (const { method, path, reason } of app.get(McpService).skippedRoutes()) console.log(method, path, reason);
 */
export interface McpSkippedRoute {
  method: string;
  path: string;
  /** Such as `'CarsController.watch'`. */
  handler: string;
  /** What is in the way, and how to remove it. */
  reason: string;
}

/**
 * What `toolSearch` takes.
 *
 * @example
 * McpModule.forRoot({ toolSearch: { pinned: ['cars_find_all'] } });
 */
export interface McpToolSearchOptions {
  /** The tools that stay in the list. */
  pinned?: string[];
  /** The app's own ranking: receives the tools that the caller may list, and gives their names, best first. */
  rank?: (query: string, tools: McpToolInfo[], moduleRef: ModuleRef) => Awaitable<string[]>;
}

/**
 * What `onCall` receives, once for each call.
 *
 * @example
 * McpModule.forRoot({ onCall: (event) => audit.write(event) });
 */
export interface McpCallEvent {
  source: 'mcp';
  server: string;
  /** The name of the tool, or of what `kind` says. */
  tool: string;
  /** Absent for a tool. */
  kind?: 'resource' | 'prompt' | 'completion';
  callerId: string | undefined;
  /** `'OK'`, or the error's code. */
  outcome: string;
  durationMs: number;
  /** Whether the method did not run, since its answer was kept: under an idempotency key, or for `read_more`. */
  replayed: boolean;
  /** With secrets redacted. */
  arguments: Record<string, unknown>;
}

/**
 * The options of one server. At the top level they hold for all; an entry of `servers` overrides them.
 *
 * @example
 * McpModule.forRoot({ servers: { billing: { include: [BillingModule], instructions: 'Invoices.' } } });
 */
export interface McpServerOptions {
  /** Reported to clients. Default: the app's package name. */
  name?: string;
  /** Default: `1.0.0`. */
  version?: string;
  instructions?: string;
  /** Default: the app's global guards. `false` opens the endpoint, and skips no guard of a tool. */
  auth?: false | McpAuthenticate | McpAuthOptions;
  /** Default: `user.permissions`. */
  permissionsOf?: (user: Unchecked, request: Unchecked) => Awaitable<readonly string[] | undefined>;
  /** Whose keys and state these are. Default: `user.id`, `user.sub` or `user.userId`. */
  callerIdOf?: (user: Unchecked, request: McpRequest) => string | number | bigint | null | undefined;
  /** Keeps equal caller ids apart. Default: the user's tenant, organization, workspace, company or account. */
  tenantOf?: (user: Unchecked, request: Unchecked) => string | number | bigint | null | undefined;
  /** Serves routes that have no decorator of this library: all, or those that the function chooses. */
  routes?: boolean | ((route: McpRouteInfo) => boolean);
  /** The request headers that a model may give as arguments. One that the request really has wins. */
  headerArguments?: string[];
  /** The tools that belong to one caller, from the app's data. It is asked for each list, search and call of one. */
  toolsOf?: (user: Unchecked, moduleRef: ModuleRef) => Awaitable<McpCallerTool[] | null | undefined>;
  /** Which tools are served. Default: `(tool) => tool.enabled`. */
  filter?: (tool: McpToolInfo) => boolean;
  /** The modules whose providers and controllers are searched. Default: all. */
  include?: (Type | DynamicModule)[];
  /** Guards that also decide whether a tool is listed. */
  listGuards?: (Type<CanActivate> | CanActivate)[];
  /** Decorators for the endpoint's own handler, such as `@SkipThrottle()`. */
  endpointDecorators?: MethodDecorator[];
  /** Default: `'reject'`. */
  unknownArguments?: 'reject' | 'strip';
  /** Origins (`https://app.example.com`), host names, or `'*'`. Default: loopback. */
  allowedOrigins?: string[];
  /** Default: 4 MiB. */
  maxBodyBytes?: number;
  /** The size of a result's JSON or file, past which the answer is `RESULT_TOO_LARGE`. Default: 16 MiB. */
  maxResultBytes?: number;
  /** A longer result comes in pieces, through `read_more`. Default: 40,000 under `routes`, otherwise `Infinity`. */
  maxResultChars?: number;
  /** Lists `search_tools` in place of the tools. Default: on where `routes` gives over 100 tools. */
  toolSearch?: boolean | McpToolSearchOptions;
  /** Default: 300,000. */
  timeoutMs?: number;
  /** How long a 2026-07-28 client may keep the lists. Default: 0. */
  listTtlMs?: number;
  /** How many `subscriptions/listen` streams a process keeps (20,000, and 32 a caller), and how often it checks each one's credential (a minute). */
  subscriptions?: false | { max?: number; maxPerCaller?: number; recheckMs?: number };
  /** Parameters of the endpoint's URL that override the arguments of those names. */
  forwardQueryParams?: string[];
  /** Answers a plain GET with the server's name, version and path. */
  manifest?: boolean;
  /**
   * Serves a page at `{path}/explorer`. Guard names, handlers and skipped routes are shown to whoever passes `guards`,
   * or without those only where `NODE_ENV` is not `production`.
   */
  explorer?: boolean | { guards?: (Type<CanActivate> | CanActivate)[] };
  /** Logs each call's tool, caller, outcome and time. */
  debug?: boolean;
  /** More field names whose values are secrets. */
  redact?: string[];
  /** Field names that are never redacted in results. Audit events still hide them. */
  reveal?: string[];
  onCall?: (event: McpCallEvent) => unknown;
  /** Holds idempotency keys and the built-in issuer's clients and grants. */
  store?: McpStore;
  /** How much of the store one caller may fill, and all callers together. The defaults follow the store's size. */
  storeLimits?: { callerBytes?: number; totalBytes?: number };
  /** How long a key is kept (24 hours), how long a silent process holds it, and how long a retry waits. */
  idempotency?: { ttlMs?: number; leaseMs?: number; waitMs?: number };
  /** How long a task is kept beyond its timeout (24 hours), and how long a silent process holds it (10 seconds). */
  tasks?: { ttlMs?: number; leaseMs?: number };
  /** Runs tasks on workers. Default: in the process that took the call. */
  taskRunner?: McpTaskRunner;
  /** The same on every replica. Keys the state of `elicit`, and the built-in issuer's consent form and refresh tokens. */
  secret?: string;
}

/**
 * What `McpModule.forRootAsync`'s factory returns.
 *
 * @example
 * useFactory: (config: ConfigService): McpOptions => ({ secret: config.getOrThrow('MCP_SECRET') })
 */
export interface McpOptions extends McpServerOptions {
  /** The default export of the `metadata.ts` that the compiler plugin writes in an Rspack or SWC build. */
  metadata?: () => Promise<Record<string, unknown>>;
  /** Several servers, each at `path` with its key in place of `:server`. */
  servers?: Record<string, McpServerOptions>;
  /** How long `app.close()` waits for running calls. Default: 10,000. */
  shutdownTimeoutMs?: number;
}

/**
 * What `McpModule.forRoot` takes.
 *
 * @example
 * McpModule.forRoot({ path: '/tools', imports: [AuthModule], auth: { guards: [JwtAuthGuard] } });
 */
export interface McpModuleOptions extends McpOptions, Pick<ModuleMetadata, 'imports'> {
  /** Under the global prefix. Default: `/mcp`, or `/mcp/:server` with `servers`. */
  path?: string;
}

/**
 * For `forRootAsync`'s `useClass` and `useExisting`.
 *
 * @example
 * class McpConfig implements McpOptionsFactory {
 *   createMcpOptions() { return { instructions: 'Look up cars.' }; }
 * }
 */
export interface McpOptionsFactory {
  createMcpOptions(): Awaitable<McpOptions>;
}

/**
 * What `McpModule.forRootAsync` takes. `path` stands here, since routes are declared before any factory runs.
 *
 * @example
 * McpModule.forRootAsync({ path: '/tools', useClass: McpConfig });
 */
export interface McpModuleAsyncOptions extends Pick<McpModuleOptions, 'imports' | 'path'> {
  inject?: FactoryProvider['inject'];
  useFactory?: (...dependencies: Unchecked[]) => Awaitable<McpOptions>;
  useClass?: Type<McpOptionsFactory>;
  useExisting?: Type<McpOptionsFactory>;
}
