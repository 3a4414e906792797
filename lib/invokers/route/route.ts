import { RequestMethod, VERSION_NEUTRAL, VersioningType } from '@nestjs/common';
import type { Handler, NestApp } from '../../nest/nest-app.js';
import { nestMetadata, routeAddress, RouteParamtypes, versioningOf } from '../../nest/nest-internals.js';
import { cached } from '../../utils/values.js';
import { type RoutePath, routePath } from './route-path.js';

/** Where a route stands in the app's router. */
export interface RouteAddress {
  verb: string;
  /** The full path as Nest registers it: `/api/cars/:id`. */
  pattern: string;
  /** The version to ask for, unless the path says it. */
  version: string | undefined;
}

export interface Route extends RouteAddress {
  path: RoutePath;
  status: number;
  verbHasBody: boolean;
  /** In place of the caller's. One that is undefined is not sent. */
  headers: Record<string, string | undefined>;
  /** Those of `@Header()`. */
  responseHeaders: { name: string; value: string | (() => string) }[];
  /** Whether the method takes `@Res()` and sends the response itself. */
  writesResponse: boolean;
  /** The template of `@Render()`. */
  template: string | undefined;
  redirect: { url: string; statusCode?: number } | undefined;
}

const VERBS_WITH_BODY = new Set(['POST', 'PUT', 'PATCH', 'QUERY']);

const addresses = new WeakMap<Handler, RouteAddress>();

export const addressOf = (app: NestApp, handler: Handler): RouteAddress =>
  cached(addresses, handler, () => readAddress(app, handler));

function readAddress(app: NestApp, handler: Handler): RouteAddress {
  const method = nestMetadata<RequestMethod>('verb', handler.method)!;
  const { path, version } = routeAddress(app.config, app.modules, handler);
  return {
    verb: method === RequestMethod.ALL ? 'POST' : RequestMethod[method],
    pattern: path,
    version: [version].flat().find((held): held is string => held !== VERSION_NEUTRAL && held !== undefined),
  };
}

/** Whether the tool's result is what the method returns, so that the method's types describe it. */
export const returnsResult = ({ status, writesResponse, template, redirect }: Route): boolean =>
  status !== 204 && !writesResponse && !template && !redirect;

export function routeOf(app: NestApp, handler: Handler): Route {
  const { type, method, key } = handler;
  const taken = Object.keys(nestMetadata<object>('parameters', type, key) ?? {});
  const takes = (paramtype: RouteParamtypes): boolean =>
    taken.some((entry) => entry.startsWith(`${paramtype}:`));
  if (nestMetadata('sse', method))
    throw new Error(
      'a tool cannot honour @Sse(), since it has one result. Add a route that returns the latest events.',
    );
  if (takes(RouteParamtypes.NEXT))
    throw new Error(
      'a tool cannot honour @Next(), which hands the request to another route. Throw errors and return the result instead.',
    );

  const { verb, pattern, version } = addressOf(app, handler);
  const writesResponse = takes(RouteParamtypes.RESPONSE) && !nestMetadata('passthrough', type, key);
  const versioning = versioningOf(app.config);
  const headers: Route['headers'] = { accept: 'application/json' };
  if (versioning?.type === VersioningType.HEADER) headers[versioning.header.toLowerCase()] = version;
  if (version && versioning?.type === VersioningType.MEDIA_TYPE)
    headers.accept += `;${versioning.key}${version}`;
  else if (writesResponse) headers.accept += ', */*';
  const isPost = nestMetadata('verb', method) === RequestMethod.POST;
  return {
    verb,
    pattern,
    version,
    path: routePath(pattern),
    status: nestMetadata<number>('status', method) ?? (isPost ? 201 : 200),
    verbHasBody: VERBS_WITH_BODY.has(verb),
    headers,
    responseHeaders: nestMetadata('headers', method) ?? [],
    writesResponse,
    template: nestMetadata('render', method),
    redirect: nestMetadata('redirect', method),
  };
}
