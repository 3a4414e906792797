import { type CanActivate, ForbiddenException } from '@nestjs/common';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Enhancer } from '../nest/enhancers.js';
import type { Target } from '../nest/nest-app.js';
import type { HandlerContext } from './handler-context.js';

export type Guard = Enhancer<CanActivate>;

/** Whether it is the class or the instance that an option names. */
export const isNamed = (guard: Guard, reference: unknown): boolean =>
  guard.type === reference || guard.instance === reference;

export async function passesGuards(
  guards: Guard[],
  handlerContext: HandlerContext,
  target: Target,
): Promise<boolean> {
  const context = handlerContext.contextFor(target);
  for (const guard of guards) {
    let verdict: unknown = (guard.instance ?? (await handlerContext.scope.get(guard))).canActivate(context);
    if (verdict === true) continue;
    verdict = await verdict;
    if (!(isObservable(verdict) ? await lastValueFrom(verdict, { defaultValue: false }) : verdict))
      return false;
  }
  return true;
}

export function forbidden(): ForbiddenException {
  return new ForbiddenException('Forbidden resource');
}
