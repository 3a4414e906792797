import { HttpException, UnauthorizedException } from '@nestjs/common';
import { declaredPermissions } from '../decorators/mcp-permissions.decorator.js';
import { runFilters } from '../enhancers/filters.js';
import { forbidden, type Guard, type GuardStep, isThrottler, passesGuards } from '../enhancers/guards.js';
import { type HandlerContext, requestContext, serviceContext } from '../enhancers/handler-context.js';
import { endpointView } from '../enhancers/request-view.js';
import type { Channel } from '../http/channel.js';
import { decoratedEndpoint, undecorated } from '../http/endpoint.controller.js';
import type { OAuthGate } from '../mcp-oauth.js';
import type { McpAuthOptions, McpServerOptions } from '../mcp.options.js';
import { globalsOf, resolveIn } from '../nest/enhancers.js';
import type { NestApp, Target } from '../nest/nest-app.js';
import { nestMetadata } from '../nest/nest-internals.js';
import { Refusal } from '../protocol/answer.js';
import { replaceCredential } from './act-as.js';
import { appMetadata, mayRestrict } from './app-metadata.js';
import { asPermissions, type Caller, NOBODY, permissionsOf } from './caller.js';
import { mayLogIn, opensAsyncStore } from './guard-code.js';
import { httpRefusal, lacksPermission } from './refusals.js';
import { findLogins, ReplacedGuards } from './replaced-guards.js';

interface GateGuards {
  /** `auth.guards`. */
  own: Guard[];
  /** With OAuth: those of `own` that log in. */
  logins: Guard[];
  global: Guard[];
  /** From `endpointDecorators`. */
  decorated: Guard[];
}

export function authOptions({ auth }: McpServerOptions): McpAuthOptions {
  return typeof auth === 'function' ? { authenticate: auth } : auth || {};
}

/** The authentication of one server's endpoint: `auth`, and the global guards. It refuses by throwing a `Refusal`. */
export class Gate {
  /** Whether the endpoint has authentication of its own. */
  readonly authenticates: boolean;
  /** Whether OAuth is the only login, so that passing `auth.guards`, such as a throttler, admits nobody. */
  readonly hasOnlyOAuth: boolean;
  /** Whether anything is left to check after a method's own guards. */
  readonly checksAfterGuards: boolean;
  /** Whether `auth` is omitted, so that only the app's own guards keep anonymous callers out. */
  readonly isOmitted: boolean;
  /** The global guards that could be enforcing one of `endpointDecorators`. A call runs them on the endpoint too. */
  readonly enforcingEndpoint: Guard[];
  /** The index after the last global guard that opens an async store, such as nestjs-cls's. `auth` runs again there. */
  readonly storesOpenAt: number;
  readonly auth: McpAuthOptions;
  readonly replacedGuards: ReplacedGuards;
  /** The endpoint under another name, so that a throttler in `auth.guards` counts a call once. */
  private readonly repeatedEndpoint: Target;
  private readonly storeOpeners: Guard[];
  /** Whether one of `auth.guards` could be accepting a user whom middleware has logged in. */
  private readonly mayCheckUser: boolean;

  private constructor(
    readonly app: NestApp,
    private readonly options: McpServerOptions,
    readonly endpoint: Target,
    readonly guards: GateGuards,
    readonly oauth: OAuthGate | undefined,
  ) {
    this.auth = authOptions(options);
    this.authenticates = Boolean(guards.own.length > 0 || this.auth.authenticate || this.auth.oauth);
    this.hasOnlyOAuth = Boolean(oauth) && !this.auth.authenticate && guards.logins.length === 0;
    this.mayCheckUser = guards.own.some(mayLogIn);
    this.checksAfterGuards = guards.decorated.length > 0 || Boolean(this.auth.permissions?.length);
    this.isOmitted = options.auth !== false && !this.authenticates && !this.auth.permissions?.length;
    this.enforcingEndpoint = appMetadata(endpoint).some(mayRestrict)
      ? guards.global.filter((guard) => !isThrottler(guard))
      : [];
    this.storeOpeners = guards.global.filter(opensAsyncStore);
    this.storesOpenAt = guards.global.findLastIndex(opensAsyncStore) + 1;
    this.replacedGuards = new ReplacedGuards(app, this.auth, guards.own, guards.logins);
    this.repeatedEndpoint = { ...endpoint, ...decoratedEndpoint(options.endpointDecorators ?? [], 'repeat') };
  }

  static async create(app: NestApp, options: McpServerOptions, oauth: OAuthGate | undefined): Promise<Gate> {
    const endpoint = { ...decoratedEndpoint(options.endpointDecorators ?? []), module: app.home };
    if (declaredPermissions(endpoint.type.prototype as object, endpoint.key).length > 0)
      throw new Error('@McpPermissions has no effect in `endpointDecorators`. Use `auth.permissions`.');
    const auth = authOptions(options);
    const own = await resolveIn(app, app.home, 'guard', auth.guards);
    const guards = {
      own,
      // Asked without `endpointDecorators`, among which a `@Public()` would keep a login from looking.
      logins: oauth ? await findLogins(app, auth, own, undecorated(endpoint)) : [],
      global: options.auth === false ? [] : globalsOf(app, 'guard'),
      decorated: await resolveIn(app, app.home, 'guard', nestMetadata('guard', endpoint.method)),
    };
    const gate = new Gate(app, options, endpoint, guards, oauth);
    // The other guards are checked with each method, so that the error can name one.
    gate.replacedGuards.assertSkipsOnlyLogins(guards.decorated, []);
    return gate;
  }

  /** Whether a request that calls no method can have a user. */
  get identifies(): boolean {
    return this.authenticates || this.guards.global.length > 0 || this.guards.decorated.length > 0;
  }

  /** Whether an OAuth issuer's `userOf` must run again in the method's request, to fill that request's async stores. */
  mustRepeatUserOf({ bearerToken, platform }: Channel, caller: Caller): boolean {
    const hasStores = this.storesOpenAt > 0 || platform.hasMiddleware();
    return Boolean(caller.oauth && bearerToken && !caller.ownHeaders) && hasStores;
  }

  /** Runs `auth` on the endpoint's request. */
  async authenticate(channel: Channel): Promise<Caller> {
    // Awaited here, so that the store reaches `auth`. Each runs again in its own place, and may refuse there.
    for (const guard of this.storeOpeners)
      await passesGuards([guard], this.contextOf(channel), this.endpoint).catch(() => false);
    try {
      const caller =
        (this.oauth && (await this.byToken(channel))) ?? (await this.byGuardsAndFunction(channel));
      if (this.hasOnlyOAuth && !caller.oauth && !(channel.request.user && this.mayCheckUser))
        throw new UnauthorizedException();
      if (this.auth.permissions?.length && caller.user) await this.requirePermissions(channel, caller);
      if (this.auth.actAs && caller.user) await this.actAs(channel, caller);
      if (caller.oauth) await this.requireOwnGuards(caller, this.contextOf(channel), this.endpoint);
      return caller;
    } catch (error) {
      throw await this.refusalOf(error, channel);
    }
  }

  /**
   * Runs `auth` again on a method's own request. Copying `user` would not do: a login may also set other fields, or
   * write to the objects and async stores that this request's middleware made.
   */
  async authenticateAgain(channel: Channel, caller: Caller, handlerContext: HandlerContext): Promise<void> {
    const headers = caller.oauth ? undefined : caller.ownHeaders;
    const view = endpointView(handlerContext.request, channel.request, headers);
    handlerContext.scope.open();
    if (this.mustRepeatUserOf(channel, caller)) await caller.oauth!.reload(view);
    // A login may skip its work if the request already has a user.
    if (!caller.oauth) view.user = caller.userBefore;
    await this.requireOwnGuards(caller, handlerContext.withRequest(view), this.repeatedEndpoint);
    if (!caller.oauth && this.auth.authenticate) view.user = (await this.byFunction(view)).user;
  }

  /** Authenticates a request that calls no method. */
  async identify(channel: Channel): Promise<Caller> {
    try {
      return this.authenticates ? await this.authenticate(channel) : NOBODY;
    } catch (error) {
      const limit = await this.rateLimitOf(this.contextOf(channel), this.endpoint);
      throw limit ? await this.refusalOf(limit, channel) : error;
    }
  }

  /**
   * Runs `first`, the guards of `endpointDecorators`, and `auth.permissions`. These come late, since they may need a
   * user whom only the app's guards identify. `ownRequest` is given if the method has a request of its own.
   */
  async checkEndpoint(
    channel: Channel,
    caller: Caller,
    first: Guard[],
    ownRequest?: HandlerContext,
  ): Promise<void> {
    await this.requireGuards(channel, caller, [...first, ...this.guards.decorated], ownRequest);
    if (!this.auth.permissions?.length) return;
    await this.requirePermissions(channel, caller, ownRequest?.request).catch(async (error: unknown) => {
      throw await this.refusalOf(error, channel);
    });
  }

  /** Runs guards against the endpoint's handler. */
  async requireGuards(
    channel: Channel,
    caller: Caller,
    guards: Guard[],
    ownRequest?: HandlerContext,
  ): Promise<void> {
    if (guards.length === 0) return;
    const context =
      ownRequest?.withRequest(endpointView(ownRequest.request, channel.request)) ?? this.contextOf(channel);
    try {
      if (!(await passesGuards(this.replacedGuards.inPlaceOf(guards, caller), context, this.endpoint)))
        throw forbidden();
    } catch (error) {
      throw await this.refusalOf(error, channel);
    }
  }

  /**
   * Runs the global guards for a request that failed authentication, and returns the error if one answers 429. Without
   * this a throttler would never count failed logins, and keys could be guessed without limit.
   */
  async rateLimitOf(handlerContext: HandlerContext, target: Target): Promise<HttpException | undefined> {
    if (this.guards.global.length === 0) return undefined;
    const refusal: unknown = await passesGuards(this.guards.global, handlerContext, target).catch(
      (error: unknown) => error,
    );
    return refusal instanceof HttpException && refusal.getStatus() === 429 ? refusal : undefined;
  }

  private contextOf({ request, response }: Channel): HandlerContext {
    return requestContext(this.app, request, response);
  }

  private async requireOwnGuards(caller: Caller, context: HandlerContext, target: Target): Promise<void> {
    const guards: (Guard | GuardStep)[] = caller.oauth
      ? this.replacedGuards.pastOwnGuards(caller)
      : this.guards.own;
    if (guards.length > 0 && !(await passesGuards(guards, context, target)))
      throw context.request.user ? forbidden() : new UnauthorizedException();
  }

  private async byToken({ request, bearerToken }: Channel): Promise<Caller | undefined> {
    const oauth =
      bearerToken === undefined ? undefined : await this.oauth!.authenticate(bearerToken, request);
    if (!oauth) return undefined;
    request.user = oauth.user;
    return { user: oauth.user, bounds: true, granted: oauth.permissions, oauth };
  }

  private async byGuardsAndFunction(channel: Channel): Promise<Caller> {
    const { request } = channel;
    const userBefore: unknown = request.user;
    if (this.guards.own.length > 0)
      await this.requireOwnGuards(NOBODY, this.contextOf(channel), this.endpoint);
    if (!this.auth.authenticate)
      return { user: request.user === userBefore ? undefined : request.user, userBefore };

    const { user, permissions } = await this.byFunction(request);
    request.user = user;
    const granted = permissions === undefined ? undefined : asPermissions(permissions);
    return { user, bounds: true, granted, userBefore };
  }

  private async byFunction(request: object): Promise<{ user: unknown; permissions?: unknown }> {
    const found = await this.auth.authenticate!(request, this.app.moduleRef);
    if (!found || !found.user) throw new UnauthorizedException();
    return found;
  }

  private async actAs(channel: Channel, caller: Caller): Promise<void> {
    caller.granted = await permissionsOf(this.options, caller, channel.request);
    caller.bounds = true;
    caller.ownHeaders = replaceCredential(channel, await this.auth.actAs!(caller.user, this.app.moduleRef));
  }

  private async requirePermissions(
    channel: Channel,
    caller: Caller,
    request = channel.request,
  ): Promise<void> {
    const required = this.auth.permissions!;
    const held = await permissionsOf(this.options, caller, request);
    if (required.every((name) => held.includes(name))) return;
    throw new Refusal({ ...lacksPermission(channel, this.oauth, caller, held, required), status: 403 });
  }

  /** An error that is no `HttpException` is a refusal only if one of the app's global filters makes it one. */
  private async refusalOf(error: unknown, channel: Channel): Promise<unknown> {
    if (error instanceof Refusal) return error;
    if (error instanceof HttpException) {
      const status = error.getStatus() < 400 ? 401 : error.getStatus();
      return new Refusal(httpRefusal(channel, this.oauth, status, error.getResponse()));
    }
    const handlerContext = serviceContext(this.app, channel, { args: {} });
    const answered = await runFilters(globalsOf(this.app, 'filter'), error, handlerContext, this.endpoint);
    const status = answered ? handlerContext.recording!.raw.statusCode : 500;
    if (status < 400 || status >= 500) return error;
    return new Refusal(httpRefusal(channel, this.oauth, status, handlerContext.recording!.body));
  }
}
