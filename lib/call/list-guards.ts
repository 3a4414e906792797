import { isDeepStrictEqual } from 'node:util';
import { UnauthorizedException } from '@nestjs/common';
import { appMetadata, type MetadataEntry } from '../auth/app-metadata.js';
import { type Caller, permissionsOf } from '../auth/caller.js';
import type { Gate } from '../auth/gate.js';
import { mentionsCredential } from '../auth/guard-code.js';
import { isPassportGuard } from '../auth/passport.js';
import { probeGuards } from '../auth/probe-guards.js';
import { httpRefusal, isPermitted, lacksPermission } from '../auth/refusals.js';
import { type Guard, type GuardStep, isNamed, passesGuards } from '../enhancers/guards.js';
import { serviceContext } from '../enhancers/handler-context.js';
import type { Channel } from '../http/channel.js';
import type { McpRequest } from '../mcp-request.js';
import type { McpServerOptions } from '../mcp.options.js';
import { isUsedByApp, resolveIn } from '../nest/enhancers.js';
import type { NestApp, Target } from '../nest/nest-app.js';
import { Refusal } from '../protocol/answer.js';
import { cached } from '../utils/values.js';
import type { Operation } from './operation.js';

/** An authenticated caller of a request that runs no method, such as a list. Guards' results are cached by this object. */
export interface Viewer {
  channel: Channel;
  caller: Caller;
  /** Default: the channel's. */
  request?: McpRequest;
}

/** A login guard and the metadata that it may read. Methods for which both are equal share one run of the guard. */
interface Login {
  guard: Guard;
  metadata: MetadataEntry[];
}

interface OperationGuards {
  /** From `listGuards`. */
  named: Guard[];
  /** Its own Passport guards, where `auth` is omitted. */
  passport: Login[];
  /** The guards that may be a hand-written login. */
  unknown: Guard[];
  /** The login among those, found when a request without a user first needs it. */
  found?: Promise<Login[]>;
}

/** Runs guards without letting them answer the viewer. An error, or a response that one writes by itself, is a refusal. */
export function passesUnseen(
  app: NestApp,
  guards: (Guard | GuardStep)[],
  target: Target,
  viewer: Viewer,
): Promise<boolean> {
  const { channel, request = channel.request } = viewer;
  const { platform, response } = channel;
  return new Promise((resolve) => {
    const options = { args: {}, onEnd: () => resolve(false) };
    const handlerContext = serviceContext(app, { platform, request, response }, options);
    void passesGuards(guards, handlerContext, target)
      .catch(() => false)
      .then((verdict) => {
        resolve(verdict && !handlerContext.recording?.ended);
        return handlerContext.end(platform, verdict ? 200 : 403);
      });
  });
}

/**
 * Decides who sees an operation in a list. It runs only logins and `listGuards`, since a throttler would count the run.
 */
export class ListGuards {
  private readonly byOperation = new WeakMap<Operation, OperationGuards>();
  private readonly logins: Login[] = [];
  private readonly verdicts = new WeakMap<Viewer, Map<Login, Promise<boolean>>>();
  private forAll: Guard[] = [];

  constructor(
    private readonly gate: Gate,
    private readonly options: McpServerOptions,
  ) {}

  /** A list guard decides for the methods that it guards. One that the app uses nowhere decides for all. */
  async prepare(operations: Operation[]): Promise<void> {
    const { app } = this.gate;
    const unattached = (this.options.listGuards ?? []).filter(
      (reference) =>
        !isUsedByApp(app, reference) &&
        !operations.some(({ pipeline }) => pipeline.guards.some((guard) => isNamed(guard, reference))),
    );
    this.forAll = await resolveIn(app, app.home, 'guard', unattached);
  }

  /** Whether any guard may hide it. */
  mayHide(operation: Operation): boolean {
    const { named, passport, unknown } = this.guardsOf(operation);
    return named.length + passport.length + unknown.length > 0;
  }

  async passes(operation: Operation, viewer: Viewer): Promise<boolean> {
    const { named } = this.guardsOf(operation);
    return (
      (await this.isLoggedIn(operation, viewer)) && (named.length === 0 || this.run(named, operation, viewer))
    );
  }

  async isLoggedIn(operation: Operation, viewer: Viewer): Promise<boolean> {
    const guards = this.guardsOf(operation);
    const verdicts = cached(this.verdicts, viewer, () => new Map<Login, Promise<boolean>>());
    const passes = async (logins: Login[]): Promise<boolean> => {
      for (const login of logins)
        if (!(await cached(verdicts, login, () => this.run([login.guard], operation, viewer)))) return false;
      return true;
    };
    if (!(await passes(guards.passport))) return false;
    if (guards.unknown.length === 0 || (viewer.request ?? viewer.channel.request).user) return true;
    return passes(await (guards.found ??= this.findLogin(operation, guards.unknown)));
  }

  /** Throws the refusal that a call would get from its login or its permissions. */
  async assertListed(operation: Operation, viewer: Viewer): Promise<void> {
    const { channel, caller, request = channel.request } = viewer;
    if (!(await this.isLoggedIn(operation, viewer))) throw this.unauthorized(channel);
    const held = await permissionsOf(this.options, caller, request);
    if (!isPermitted(caller, held, operation.permissions))
      throw new Refusal(lacksPermission(channel, this.gate.oauth, caller, held, operation.permissions));
  }

  unauthorized(channel: Channel): Refusal {
    return new Refusal(httpRefusal(channel, this.gate.oauth, 401, new UnauthorizedException().getResponse()));
  }

  private guardsOf(operation: Operation): OperationGuards {
    return cached(this.byOperation, operation, () => {
      const { gate, options } = this;
      const { guards, handler } = operation.pipeline;
      const named = guards.filter((guard) =>
        options.listGuards?.some((reference) => isNamed(guard, reference)),
      );
      const own = gate.isOmitted ? guards.slice(gate.guards.global.length) : [];
      // The global guards have admitted the viewer, but one may demand a login only where a decorator says so.
      const mayOptIn = gate.isOmitted && !options.endpointDecorators && appMetadata(handler).length > 0;
      const passport = own.filter(isPassportGuard).map((guard) => this.loginOf(guard, operation));
      const unknown = passport.length > 0 ? [] : (mayOptIn ? guards : own).filter(mentionsCredential);
      return { named: [...named, ...this.forAll], passport, unknown };
    });
  }

  private loginOf(guard: Guard, { pipeline }: Operation): Login {
    const metadata = appMetadata(pipeline.handler);
    const isSame = (login: Login): boolean =>
      (login.guard.instance ?? login.guard.wrapper) === (guard.instance ?? guard.wrapper) &&
      isDeepStrictEqual(login.metadata, metadata);
    return this.logins.find(isSame) ?? this.logins[this.logins.push({ guard, metadata }) - 1]!;
  }

  private async findLogin(operation: Operation, guards: Guard[]): Promise<Login[]> {
    const { guard, isLogin } = await probeGuards(this.gate.app, guards, operation.pipeline.handler);
    return guard && isLogin ? [this.loginOf(guard, operation)] : [];
  }

  private run(guards: Guard[], { pipeline }: Operation, viewer: Viewer): Promise<boolean> {
    const { app, replacedGuards } = this.gate;
    return passesUnseen(app, replacedGuards.inPlaceOf(guards, viewer.caller), pipeline.handler, viewer);
  }
}
