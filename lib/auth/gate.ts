import { HttpException, UnauthorizedException } from '@nestjs/common';
import { declaredPermissions } from '../decorators/mcp-permissions.decorator.js';
import { decoratedEndpoint } from '../http/endpoint.controller.js';
import type { Exchange } from '../http/exchange.js';
import type { McpAuthOptions, McpServerOptions } from '../mcp.options.js';
import { globalsOf, isDurable, resolveIn } from '../nest/enhancers.js';
import type { NestApp, Target } from '../nest/nest-app.js';
import { nestMetadata } from '../nest/nest-internals.js';
import { RequestScope } from '../nest/request-scope.js';
import { runFilters } from '../enhancers/filters.js';
import { forbidden, type Guard, passesGuards } from '../enhancers/guards.js';
import type { Pipeline } from '../invokers/pipeline.js';
import { HandlerContext } from '../enhancers/handler-context.js';
import { serviceContext } from '../enhancers/service-context.js';
import { Refusal } from '../protocol/answer.js';
import { asPermissions, type Caller, NOBODY, permissionsOf } from './caller.js';
import type { OAuthGate } from './mcp-oauth.js';
import { type OwnGuard, ownGuards, passesOwnGuards, withOwnGuards } from './own-guards.js';
import { httpRefusal, lacksPermission } from './refusals.js';

interface GateGuards {
  own: OwnGuard[];
  global: Guard[];
  /** From `endpointDecorators`. */
  decorated: Guard[];
}

export function authOptions({ auth }: McpServerOptions): McpAuthOptions {
  return typeof auth === 'function' ? { authenticate: auth } : auth || {};
}

/** Decides who reaches one server's endpoint. Each refusal is thrown as a finished answer. */
export class Gate {
  /** Whether the endpoint has authentication of its own. */
  readonly authenticates: boolean;
  /** Whether anything is left to check after a method's own guards. */
  readonly checksAfterGuards: boolean;
  /** Whether one of `auth.guards` is built for each request. */
  readonly hasScopedGuard: boolean;
  private readonly auth: McpAuthOptions;

  private constructor(
    private readonly app: NestApp,
    private readonly options: McpServerOptions,
    private readonly endpoint: Target,
    readonly guards: GateGuards,
    readonly oauth: OAuthGate | undefined,
  ) {
    this.auth = authOptions(options);
    this.authenticates = Boolean(guards.own.length > 0 || this.auth.authenticate || this.auth.oauth);
    this.checksAfterGuards = guards.decorated.length > 0 || Boolean(this.auth.permissions?.length);
    this.hasScopedGuard = guards.own.some(({ guard }) => guard.wrapper);
  }

  static async create(app: NestApp, options: McpServerOptions, oauth: OAuthGate | undefined): Promise<Gate> {
    const decorators = options.endpointDecorators ?? [];
    const endpoint = { ...decoratedEndpoint(decorators), module: app.home };
    if (declaredPermissions(endpoint.type.prototype as object, 'handle').length > 0)
      throw new Error('@McpPermissions has no effect in `endpointDecorators`. Use `auth.permissions`.');
    const guards = {
      own: await ownGuards(app, authOptions(options).guards ?? [], decorators),
      global: options.auth === false ? [] : globalsOf(app, 'guard'),
      decorated: await resolveIn(app, app.home, 'guard', nestMetadata('guard', endpoint.method)),
    };
    return new Gate(app, options, endpoint, guards, oauth);
  }

  get hasFunction(): boolean {
    return this.auth.authenticate !== undefined;
  }

  /** Whether a request that calls no method can have a user. */
  get identifies(): boolean {
    return this.authenticates || this.guards.global.length > 0 || this.guards.decorated.length > 0;
  }

  async authenticate(exchange: Exchange): Promise<Caller> {
    try {
      const caller =
        (this.oauth && (await this.byToken(exchange))) ?? (await this.byGuardsAndFunction(exchange));
      if (this.auth.permissions?.length && caller.user) await this.requirePermissions(exchange, caller);
      return caller;
    } catch (error) {
      throw await this.refusalOf(error, exchange);
    }
  }

  /** For a request that calls no method: authenticates it, and has the global guards judge the endpoint. */
  async admit(exchange: Exchange, known?: Caller): Promise<Caller> {
    const caller = known ?? (this.authenticates ? await this.authenticate(exchange) : NOBODY);
    await this.afterGuards(exchange, caller, this.guards.global);
    return caller;
  }

  /** The endpoint's checks that may need a user whom only the app's guards identify. */
  async afterGuards(exchange: Exchange, caller: Caller, first: Guard[] = []): Promise<void> {
    try {
      const guards = this.withoutReplaced([...first, ...this.guards.decorated], caller);
      if (guards.length > 0 && !(await passesGuards(guards, this.handlerContext(exchange), this.endpoint)))
        throw forbidden();
      if (this.auth.permissions?.length) await this.requirePermissions(exchange, caller);
    } catch (error) {
      throw await this.refusalOf(error, exchange);
    }
  }

  withoutReplaced(guards: Guard[], caller: Caller): Guard[] {
    const replaces: readonly unknown[] | undefined = this.auth.replaces;
    return replaces && caller.user ? guards.filter((guard) => !replaces.includes(guard.type)) : guards;
  }

  /** The guards that judge this caller's call of a method. A token of the issuer skips `auth.guards`. */
  guardsOf({ guards, handler }: Pipeline, caller: Caller): Guard[] {
    const kept = this.withoutReplaced(guards, caller);
    return caller.oauth ? kept : withOwnGuards(kept, this.guards.own, handler);
  }

  /** A scoped guard that joins the method's needs the request itself as `REQUEST`, unless it is durable too. */
  isDurable(pipeline: Pipeline, caller: Caller): boolean {
    return pipeline.durable && (!this.hasScopedGuard || isDurable(this.guardsOf(pipeline, caller)));
  }

  private handlerContext({ request, response }: Exchange): HandlerContext {
    return new HandlerContext(request, new RequestScope(this.app, request, false), { response });
  }

  private async byToken({ request, bearerToken }: Exchange): Promise<Caller | undefined> {
    const oauth =
      bearerToken === undefined ? undefined : await this.oauth!.authenticate(bearerToken, request);
    if (!oauth && this.guards.own.length === 0 && !this.auth.authenticate) throw new UnauthorizedException();
    if (!oauth) return undefined;
    request.user = oauth.user;
    return { user: oauth.user, bounds: true, granted: oauth.permissions, oauth };
  }

  private async byGuardsAndFunction(exchange: Exchange): Promise<Caller> {
    const { request } = exchange;
    const userBefore: unknown = request.user;
    const fieldsBefore = Object.keys(request).length;
    if (
      this.guards.own.length > 0 &&
      !(await passesOwnGuards(this.guards.own, this.handlerContext(exchange)))
    ) {
      throw request.user ? forbidden() : new UnauthorizedException();
    }
    if (!this.auth.authenticate)
      return { user: request.user === userBefore ? undefined : request.user, fieldsBefore };

    const found = await this.auth.authenticate(request, this.app.moduleRef);
    if (!found || !found.user) throw new UnauthorizedException();
    request.user = found.user;
    const granted = found.permissions === undefined ? undefined : asPermissions(found.permissions);
    return { user: found.user, bounds: true, granted, fieldsBefore };
  }

  private async requirePermissions(exchange: Exchange, caller: Caller): Promise<void> {
    const required = this.auth.permissions!;
    const held = await permissionsOf(this.options, caller, exchange.request);
    if (required.every((name) => held.includes(name))) return;
    throw new Refusal({ ...lacksPermission(exchange, this.oauth, caller, held, required), status: 403 });
  }

  /** An error that is no `HttpException` is a refusal only if one of the app's global filters makes it one. */
  private async refusalOf(error: unknown, exchange: Exchange): Promise<unknown> {
    if (error instanceof Refusal) return error;
    if (error instanceof HttpException) {
      const status = error.getStatus() < 400 ? 401 : error.getStatus();
      return new Refusal(httpRefusal(exchange, this.oauth, status, error.getResponse()));
    }
    const handlerContext = serviceContext(this.app, exchange, { args: {}, durable: false });
    const answered = await runFilters(globalsOf(this.app, 'filter'), error, handlerContext, this.endpoint);
    const status = answered ? handlerContext.recording!.raw.statusCode : 500;
    if (status < 400 || status >= 500) return error;
    return new Refusal(httpRefusal(exchange, this.oauth, status, handlerContext.recording!.body));
  }
}
