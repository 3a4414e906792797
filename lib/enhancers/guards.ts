import { type CanActivate, ForbiddenException } from '@nestjs/common';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Enhancer } from '../nest/enhancers.js';
import type { Target } from '../nest/nest-app.js';
import { andThen } from '../utils/values.js';
import type { HandlerContext } from './handler-context.js';

export type Guard = Enhancer<CanActivate>;

/** Whether an option's `reference` is this guard's class or instance. */
export const isNamed = (guard: Guard, reference: unknown): boolean =>
  guard.type === reference || guard.instance === reference;

/** A function that runs in place of a guard, such as a Passport guard without its strategy. */
export type GuardStep = (handlerContext: HandlerContext, target: Target) => Promise<boolean>;

export async function verdictOf(returned: unknown): Promise<boolean> {
  const verdict: unknown = await returned;
  return Boolean(isObservable(verdict) ? await lastValueFrom(verdict, { defaultValue: false }) : verdict);
}

/** Calls one guard. Pass any result but `true` to `verdictOf`, which awaits a promise or an Observable. */
export function activate(guard: Guard | GuardStep, handlerContext: HandlerContext, target: Target): unknown {
  if (typeof guard === 'function') return guard(handlerContext, target);
  const context = handlerContext.contextFor(target);
  return andThen<CanActivate, unknown>(handlerContext.scope.get(guard), (instance) =>
    instance.canActivate(context),
  );
}

export async function passesGuards(
  guards: (Guard | GuardStep)[],
  handlerContext: HandlerContext,
  target: Target,
): Promise<boolean> {
  for (const guard of guards) {
    const verdict = activate(guard, handlerContext, target);
    if (verdict !== true && !(await verdictOf(verdict))) return false;
  }
  return true;
}

export function forbidden(): ForbiddenException {
  return new ForbiddenException('Forbidden resource');
}

/** Recognizes `ThrottlerGuard` by one of its methods, since `@nestjs/throttler` is optional. */
export const isThrottler = ({ instance, type }: Guard): boolean =>
  'throwThrottlingException' in ((instance ?? type?.prototype ?? {}) as object);
