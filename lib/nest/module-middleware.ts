import type { HttpServer } from '@nestjs/common';
import { assertMembers } from './nest-internals.js';

/**
 * Calls `listener` each time Nest has mounted a module's middleware. Nest has no hook between middleware and routes, so
 * this wraps the adapter's factory. Call it from a module's `configure`, which runs before any middleware is mounted.
 */
export function onModuleMiddleware(adapter: HttpServer, listener: () => void): void {
  assertMembers(adapter, 'createMiddlewareFactory');
  const createFactory = adapter.createMiddlewareFactory.bind(adapter);
  adapter.createMiddlewareFactory = async (method) => {
    const mount = await createFactory(method);
    return (path, middleware) => {
      mount(path, middleware);
      listener();
    };
  };
}
