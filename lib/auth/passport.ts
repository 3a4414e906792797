import type { CanActivate, ExecutionContext } from '@nestjs/common';
import { type Guard, type GuardStep, verdictOf } from '../enhancers/guards.js';

interface AuthGuard extends CanActivate {
  options?: { property?: string };
  handleRequest(
    error: unknown,
    user: unknown,
    info: unknown,
    context: ExecutionContext,
    status?: unknown,
  ): unknown;
}

const AUTH_GUARD_METHODS = ['canActivate', 'handleRequest', 'getAuthenticateOptions', 'logIn'];

/** The prototype that `AuthGuard()` made. It is found by its methods, since `@nestjs/passport` is optional. */
function mixinOf(prototype: object | null | undefined): AuthGuard | undefined {
  if (!prototype) return undefined;
  const isMixin = AUTH_GUARD_METHODS.every((name) => Object.hasOwn(prototype, name));
  return (
    mixinOf(Object.getPrototypeOf(prototype) as object | null) ??
    (isMixin ? (prototype as AuthGuard) : undefined)
  );
}

export function isPassportGuard({ instance, type }: Guard): boolean {
  return mixinOf(instance ?? (type?.prototype as object | undefined)) !== undefined;
}

const usersByContext = new WeakMap<object, unknown>();
const adapted = new WeakSet<AuthGuard>();

/** Only this instance changes, and only for the contexts in `usersByContext`. */
function replaceStrategyResult(guard: AuthGuard): void {
  if (adapted.has(guard)) return;
  adapted.add(guard);
  const handleRequest = guard.handleRequest.bind(guard);
  guard.handleRequest = (error, user, info, context, status) =>
    usersByContext.has(context)
      ? handleRequest(null, usersByContext.get(context), undefined, context)
      : handleRequest(error, user, info, context, status);
}

/** Runs a Passport guard as if its strategy had given `user`. Its own `canActivate` and `handleRequest` still decide. */
export function withStrategyResult(guard: Guard, user: unknown): GuardStep {
  return async (handlerContext, target) => {
    const instance = (await handlerContext.scope.get(guard)) as AuthGuard;
    const context = handlerContext.contextFor(target);
    if (instance.canActivate === mixinOf(instance)?.canActivate) {
      const accepted = await instance.handleRequest(null, user, undefined, context);
      return Reflect.set(handlerContext.request, instance.options?.property ?? 'user', accepted);
    }
    // `super.canActivate()` cannot be kept from running the strategy, but its result can be replaced.
    replaceStrategyResult(instance);
    usersByContext.set(context, user);
    try {
      return await verdictOf(instance.canActivate(context));
    } finally {
      usersByContext.delete(context);
    }
  };
}
