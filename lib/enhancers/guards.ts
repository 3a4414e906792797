import { type CanActivate, ForbiddenException } from '@nestjs/common';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Enhancer } from '../nest/enhancers.js';
import type { Target } from '../nest/nest-app.js';
import { andThen } from '../utils/values.js';
import type { HandlerContext } from './handler-context.js';

export type Guard = Enhancer<CanActivate>;

/** Whether it is the class or the instance that an option names. */
export const isNamed = (guard: Guard, reference: unknown): boolean =>
  guard.type === reference || guard.instance === reference;

/** Stands among a method's guards, where the endpoint runs one in another way. */
export type GuardStep = (handlerContext: HandlerContext, target: Target) => Promise<boolean>;

export async function verdictOf(returned: unknown): Promise<boolean> {
  const verdict: unknown = await returned;
  return Boolean(isObservable(verdict) ? await lastValueFrom(verdict, { defaultValue: false }) : verdict);
}

/** Starts one guard. It gives `true`, or what `verdictOf` takes. */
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
