import { globalsOf } from '../../nest/enhancers.js';
import type { Handler, NestApp } from '../../nest/nest-app.js';
import { enhancerMetadata, nestMetadata, RouteParamtypes } from '../../nest/nest-internals.js';
import type { BoundDescriptor } from '../argument-descriptors.js';
import { swaggerParameters } from '../swagger.js';
import { documentedValue } from './documented.js';

/** The caller's credential, and what describes the request itself. */
const NEVER_ARGUMENTS =
  /^(authorization|proxy-authorization|cookie|host|origin|connection|upgrade|expect|te|trailer|transfer-encoding|accept-encoding|content-(type|length|encoding)|mcp-.*)$/i;

export const isHeaderArgument = (name: unknown): boolean =>
  typeof name === 'string' && /^[\w-]+$/.test(name) && !NEVER_ARGUMENTS.test(name);

/** Whether a route is known to read the header: by `@ApiHeader`, a parameter, or its name in its own or a guard's source. */
function readsHeader(app: NestApp, handler: Handler, name: string): boolean {
  const readers = (['guard', 'interceptor'] as const).flatMap((kind) => [
    ...globalsOf(app, kind).map(({ type }) => type),
    ...enhancerMetadata(kind, handler),
  ]);
  const isIt = (other: unknown): boolean => typeof other === 'string' && other.toLowerCase() === name;
  const noted = nestMetadata<Record<string, { data?: unknown; factory?: unknown }>>(
    'parameters',
    handler.type,
    handler.key,
  );
  const isMentioned = (code: unknown): boolean =>
    typeof code === 'function' && new RegExp(`['"\`]${name}['"\`]`, 'i').test(String(code));
  return (
    swaggerParameters(handler, 'header').some((header) => isIt(header.name)) ||
    Object.entries(noted ?? {}).some(([key, { data, factory }]) =>
      factory
        ? isIt(data) || isMentioned(factory)
        : Number.parseInt(key) === RouteParamtypes.HEADERS && (!data || isIt(data)),
    ) ||
    [handler.method, ...readers].some(isMentioned)
  );
}

/** Which of the named headers each route takes. One that no route is known to read, as middleware may, goes to all. */
export function headerArgumentsOf(
  app: NestApp,
  routes: Handler[],
  named: string[],
): (route: Handler) => string[] {
  const names = [...new Set(named.map((name) => name.toLowerCase()))];
  const unread = names.filter((name) => !routes.some((route) => readsHeader(app, route, name)));
  return (route) => names.filter((name) => unread.includes(name) || readsHeader(app, route, name));
}

export function headerDescriptor(handler: Handler, name: string): BoundDescriptor {
  const documented = swaggerParameters(handler, 'header').find(
    (header) => header.name?.toLowerCase() === name,
  );
  const parameter = { ...documented, in: 'header', name };
  return { ...documentedValue(parameter, 'arguments', `the header ${name}`), encoding: { as: 'header' } };
}

export function unreachableHeaderWarnings(handler: Handler, named: string[]): string[] {
  const required = swaggerParameters(handler, 'header').filter((header) => header.required);
  return [...new Set(required.map(({ name = '' }) => name.toLowerCase()))]
    .filter((name) => isHeaderArgument(name) && !named.includes(name))
    .map(
      (name) =>
        `it requires the header ${name}, which a model cannot send. Have the client send it, or name it in \`headerArguments\`.`,
    );
}
