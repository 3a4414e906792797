import { isExcluded } from '../../decorators/mcp-exclude.decorator.js';
import { allRoutesOptions } from '../../decorators/mcp-tools.decorator.js';
import { addressOf } from '../../invokers/route/route.js';
import type { McpServerOptions } from '../../mcp.options.js';
import type { Handler, NestApp } from '../../nest/nest-app.js';
import { isHiddenFromSwagger, swaggerTags } from '../../parameters/swagger.js';
import { BootError } from '../../utils/boot-error.js';
import { snakeCase } from '../../utils/name-words.js';
import { cached, isThenable } from '../../utils/values.js';
import type { Declared } from '../check-declaration.js';
import { BUILT_IN_TOOLS } from '../names.js';
import { nameRoutes, type UnnamedRoute } from './route-names.js';

function isChosen({ routes }: McpServerOptions, { handler, method, path }: UnnamedRoute): boolean {
  if (typeof routes !== 'function') return routes === true;
  const verdict: unknown = routes({
    method,
    path,
    controller: handler.type,
    handler: handler.key,
    tags: swaggerTags(handler),
  });
  if (isThenable(verdict))
    throw new BootError('McpModule: `routes` must decide at once. Make it a function that is not async.');
  return Boolean(verdict);
}

/** The routes that `routes` or `@McpTools()` serves, of those that have no decorator of their own. */
export function undeclaredRoutes(
  app: NestApp,
  options: McpServerOptions,
  routes: Handler[],
  declared: Declared[],
): Declared[] {
  const decorated = new Map<unknown, string[]>();
  for (const { handler } of declared) cached(decorated, handler.wrapper, () => []).push(handler.key);
  const chosen = routes.flatMap((handler): UnnamedRoute[] => {
    const { type, key, wrapper } = handler;
    const wholeController = allRoutesOptions(type);
    if (!wholeController && !options.routes) return [];
    if (decorated.get(wrapper)?.includes(key) || isExcluded(type, key) || isHiddenFromSwagger(handler))
      return [];
    const { verb: method, pattern: path, version } = addressOf(app, handler);
    const preferred = wholeController && (wholeController.prefix ?? '') + snakeCase(key);
    const route = { handler, method, path, version, preferred };
    return wholeController || isChosen(options, route) ? [route] : [];
  });
  const taken = new Set(declared.filter(({ kind }) => kind === 'tool').map(({ name }) => name));
  if (options.routes) for (const name of BUILT_IN_TOOLS) taken.add(name);
  return [...nameRoutes(chosen, taken)].map(([{ handler }, name]) => ({
    kind: 'tool',
    name,
    handler,
    options: {},
    isUndeclared: true,
  }));
}
