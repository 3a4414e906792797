import { type Guard, type GuardStep, isNamed, passesGuards } from '../enhancers/guards.js';
import { requestWith } from '../enhancers/request-view.js';
import type { Channel } from '../http/channel.js';
import type { Handler } from '../nest/nest-app.js';
import { appMetadata, isFlag } from './app-metadata.js';
import type { Caller } from './caller.js';
import type { Gate } from './gate.js';
import { readsArguments } from './guard-code.js';
import { isPassportGuard, withStrategyResult } from './passport.js';

/** The guards that one call passes, in order. `hasOwnRequest` says that `auth` ran on another request. */
export type MethodGuards = (
  channel: Channel,
  caller: Caller,
  hasOwnRequest: boolean,
) => (Guard | GuardStep)[];

/** Runs one of `auth.guards` among the method's, without the endpoint's user, for whom a login may skip its work. */
function asFirstLogin(guard: Guard, caller: Caller): GuardStep {
  return async (handlerContext, target) => {
    const { request } = handlerContext;
    if (request.user === caller.user) request.user = caller.userBefore;
    const verdict = await passesGuards([guard], handlerContext, target);
    request.user ??= caller.user;
    return verdict;
  };
}

/** Runs `auth.guards` against the method, with the credential and the query that they accepted at the endpoint. */
function againstMethod(gate: Gate, guards: Guard[], channel: Channel, caller: Caller): GuardStep {
  const steps = caller.oauth
    ? gate.replacedGuards.pastOwnGuards(caller, guards)
    : guards.map((guard) =>
        caller.user && isPassportGuard(guard) ? withStrategyResult(guard, caller.user) : guard,
      );
  return async (handlerContext, target) => {
    const { request } = handlerContext;
    const user: unknown = request.user;
    const headers = (!caller.oauth && caller.ownHeaders) || request.headers;
    const query = { ...(channel.request.query as object), ...(request.query as object) };
    request.user ??= caller.user;
    const verdict = await passesGuards(
      steps,
      handlerContext.withRequest(requestWith(request, { headers, query })),
      target,
    );
    if (user || caller.ownHeaders) request.user = user;
    return verdict;
  };
}

function authenticateAgain(gate: Gate, channel: Channel, caller: Caller): GuardStep {
  return async (handlerContext) => {
    const { request } = handlerContext;
    const user: unknown = request.user;
    await gate.authenticateAgain(channel, caller, handlerContext);
    // After `actAs`, the app's own login says who the user is. Middleware may also have added to the endpoint's user.
    if (caller.ownHeaders || caller.oauth || (user && user !== channel.request.user)) request.user = user;
    else if (caller.user) request.user = caller.user = request.user ?? caller.user;
    return true;
  };
}

/** Works out, at boot, how the endpoint's authentication joins a method's own guards. */
export function methodGuards(gate: Gate, handler: Handler, guards: Guard[]): MethodGuards {
  if (!gate.authenticates) return () => guards;
  const { replacedGuards, auth, endpoint, storesOpenAt } = gate;
  const { own } = gate.guards;

  const kept = guards.filter((guard) => !replacedGuards.isReplaced(guard));
  const missing = own.filter((_guard, at) => !kept.some((other) => isNamed(other, auth.guards![at])));
  // A guard may have skipped its checks at the endpoint because of a flag there, such as `@Public()`.
  const isDecorated = appMetadata(handler).length > 0 || appMetadata(endpoint).some(isFlag);
  // One of the method's own guards may check its arguments or headers, which the endpoint's request did not have.
  const guardsMethod = (guard: Guard): boolean =>
    guards.some((other) => other.type === guard.type && replacedGuards.isReplaced(other)) &&
    (handler.isRoute || readsArguments(guard));
  const enforcing = missing.filter(
    (guard) => !replacedGuards.isLoginOnly(guard) && (isDecorated || guardsMethod(guard)),
  );
  // `auth` runs at the position of the login that it replaces, since a login overwrites what earlier guards have set.
  const replacedAt = guards.findIndex((guard) => replacedGuards.isReplaced(guard));
  const loginAt = replacedAt < 0 ? storesOpenAt : replacedAt;
  const leavesMore = missing.length > 0 || auth.authenticate !== undefined;

  return (channel, caller, hasOwnRequest) => {
    const mustRepeat =
      (hasOwnRequest || storesOpenAt > 0 || (loginAt > 0 && caller.user)) &&
      (caller.oauth ? missing.length > 0 || gate.mustRepeatUserOf(channel, caller) : leavesMore);
    const steps = replacedGuards.inPlaceOf(guards, caller);
    if (!mustRepeat && !hasOwnRequest && enforcing.length === 0) return steps;

    const repeated = mustRepeat ? [authenticateAgain(gate, channel, caller)] : [];
    const enforced = enforcing.length > 0 ? [againstMethod(gate, enforcing, channel, caller)] : [];
    // Without a user yet, a roles guard has to wait for the app's login.
    if (!caller.user) return [...steps.toSpliced(storesOpenAt, 0, ...repeated), ...enforced];
    const isLoginPending = hasOwnRequest && !mustRepeat && !caller.oauth;
    const inPlace = steps.map((step) =>
      isLoginPending && typeof step !== 'function' && replacedGuards.isOwn(step)
        ? asFirstLogin(step, caller)
        : step,
    );
    return inPlace.toSpliced(loginAt, 0, ...repeated, ...enforced);
  };
}
