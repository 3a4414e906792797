import type { HttpServer } from '@nestjs/common';
import { BootError } from '../utils/boot-error.js';

/**
 * Calls `listener` each time Nest has mounted a module's middleware. Nest has no hook between those and its routes,
 * so this wraps the adapter's factory. Call it from a module's `configure`, which runs before any is mounted.
 */
export function onModuleMiddleware(adapter: HttpServer, listener: () => void): void {
  if (typeof adapter.createMiddlewareFactory !== 'function') {
    throw new BootError(
      'This release of Nest lacks createMiddlewareFactory. Upgrade nestjs-mcp-tools, or go back to a release that it supports.',
    );
  }
  const createFactory = adapter.createMiddlewareFactory.bind(adapter);
  adapter.createMiddlewareFactory = async (method) => {
    const mount = await createFactory(method);
    return (path, middleware) => {
      mount(path, middleware);
      listener();
    };
  };
}
