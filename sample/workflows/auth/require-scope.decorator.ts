import { ForbiddenException, UseGuards, type ExecutionContext } from '@nestjs/common';
import type { Caller, Scope } from './caller.js';

/** For REST routes, what `@McpPermissions` is for tools. */
export function RequireScope(scope: Scope): MethodDecorator & ClassDecorator {
  return UseGuards({
    canActivate(context: ExecutionContext) {
      const { user } = context.switchToHttp().getRequest<{ user: Caller }>();
      if (!user.scopes.includes(scope)) throw new ForbiddenException(`Token lacks required scope: ${scope}.`);
      return true;
    },
  });
}
