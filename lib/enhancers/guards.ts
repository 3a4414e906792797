import { type CanActivate, ForbiddenException } from '@nestjs/common';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Enhancer } from '../nest/enhancers.js';
import type { Target } from '../nest/nest-app.js';
import type { Scene } from './handler-context.js';

export type Guard = Enhancer<CanActivate>;

/** Whether it is the class or the instance that an option names. */
export const isNamed = (guard: Guard, reference: unknown): boolean =>
  guard.type === reference || guard.instance === reference;

export async function passesGuards(guards: Guard[], scene: Scene, target: Target): Promise<boolean> {
  const context = scene.contextFor(target);
  for (const guard of guards) {
    let verdict: unknown = (guard.instance ?? (await scene.scope.get(guard))).canActivate(context);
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
