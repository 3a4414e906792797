import type { CanActivate, ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { BootError } from '../utils/boot-error.js';
import { globalEnhancers } from './nest-internals.js';

/** Returns true if it serves the request itself, and false to leave it to Nest. */
export type TakeoverHandler = (context: ExecutionContext) => boolean;

/**
 * The first global guard. It takes the endpoint's requests, and a tool's own request to its route, away from Nest
 * before any of the app's enhancers has run, so that each of them runs once, around the tool's method.
 */
export class TakeoverGuard implements CanActivate {
  private readonly handlers: TakeoverHandler[] = [];
  private readonly paths = new Set<string>();

  static of(config: ApplicationConfig): TakeoverGuard {
    const [guards] = globalEnhancers(config, 'guard');
    if (!(guards[0] instanceof TakeoverGuard)) guards.unshift(new TakeoverGuard());
    return guards[0] as TakeoverGuard;
  }

  add(path: string, handler: TakeoverHandler): void {
    if (this.paths.has(path)) {
      throw new BootError(`Two McpModules serve ${path}. Import it once, or give each a path of its own.`);
    }
    this.paths.add(path);
    this.handlers.push(handler);
  }

  assertFirst(config: ApplicationConfig): void {
    if (globalEnhancers(config, 'guard')[0][0] === this) return;
    throw new BootError(
      "McpModule's guard is not the first global guard, so others would run twice. Add global guards with " +
        'APP_GUARD or app.useGlobalGuards(), and use a release of Nest that nestjs-mcp-tools supports.',
    );
  }

  canActivate(context: ExecutionContext): true | Promise<never> {
    if (context.getType() !== 'http') return true;
    for (const takesOver of this.handlers) {
      // A promise that never settles stops Nest here. Nothing refers to it, so it is collected with the request.
      if (takesOver(context)) return new Promise(() => undefined);
    }
    return true;
  }
}
