import { maxHeaderSize } from 'node:http';
import { RequestMethod, VERSION_NEUTRAL, VersioningType } from '@nestjs/common';
import type { Handler, NestApp } from '../../nest/nest-app.js';
import { nestMetadata, routeAddress } from '../../nest/nest-internals.js';
import type { ArgumentSource, JsonObject, Problem } from '../../schema/model/types.js';
import { LIST_BODY } from '../../parameters/argument-descriptors.js';
import type { Binding } from '../../parameters/binding.js';
import { cannotHonour } from '../../parameters/parameters.js';
import { type RoutePath, routePath } from './route-path.js';
import { MAX_QUERY_PAIRS, type Query, queryOf } from './route-query.js';

/** Where a route stands in the app's router. */
export interface Route {
  verb: string;
  path: RoutePath;
  status: number;
  /** The version to ask for, unless the path says it. */
  version?: string;
  /** In place of the caller's. One that is undefined is not sent. */
  headers: Record<string, string | undefined>;
}

/** A route's own request for one call. */
export interface RouteRequest {
  url: string;
  body?: Buffer;
  shaped?: Query['shaped'];
}

export type RequestBuilder = (args: JsonObject, problems: Problem[]) => RouteRequest;

const VERBS_WITH_BODY = new Set(['POST', 'PUT', 'PATCH', 'QUERY']);
const UNSUPPORTED = {
  sse: '@Sse()',
  redirect: '@Redirect()',
  render: '@Render()',
  routeSchema: '@RouteSchema()',
} as const;

export function routeOf(app: NestApp, handler: Handler): Route {
  for (const [name, feature] of Object.entries(UNSUPPORTED)) {
    if (nestMetadata(name as keyof typeof UNSUPPORTED, handler.method)) throw cannotHonour(feature);
  }
  const method = nestMetadata<RequestMethod>('verb', handler.method)!;
  const verb = method === RequestMethod.ALL ? 'POST' : RequestMethod[method];
  const address = routeAddress(app.config, app.modules, handler);
  const version = [address.version]
    .flat()
    .find((held): held is string => held !== VERSION_NEUTRAL && held !== undefined);
  const versioning = app.config.getVersioning();
  const headers: Route['headers'] = { accept: 'application/json' };
  if (versioning?.type === VersioningType.HEADER) headers[versioning.header.toLowerCase()] = version;
  if (version && versioning?.type === VersioningType.MEDIA_TYPE)
    headers.accept += `;${versioning.key}${version}`;
  const status =
    nestMetadata<number>('status', handler.method) ?? (method === RequestMethod.POST ? 201 : 200);
  return { verb, path: routePath(address.path), status, version, headers };
}

/** Sorts the flat arguments back into the route's path, query and body. */
export function requestBuilder(route: Route, binding: Binding, readsBodyOfGet: boolean): RequestBuilder {
  const { parts, plan, inputs } = binding;
  const unnamed = VERBS_WITH_BODY.has(route.verb) ? 'body' : 'query';
  const places = new Map<string, ArgumentSource>();
  let openPlace: ArgumentSource | undefined;
  parts.forEach(({ descriptor }, index) => {
    // `input` may describe what the route reads from `@Req()`. The argument of `session` goes nowhere.
    const place =
      descriptor.source === 'arguments' && descriptor.kind === 'object' ? unnamed : descriptor.source;
    for (const name of plan.parts[index]!.names) places.set(name, place);
    if (plan.parts[index]!.open) openPlace = place;
  });
  for (const { name, source } of inputs) if (name && source !== 'param') places.set(name, source);
  const inPath = new Set(route.path.parameters.map(({ name }) => name));
  for (const name of inPath) places.set(name, 'param');

  const hasBody =
    inputs.some(({ source }) => source === 'body') || [...places.values(), openPlace].includes('body');
  if (hasBody && !readsBodyOfGet && (route.verb === 'GET' || route.verb === 'HEAD')) {
    throw new Error(`this platform reads no body of a ${route.verb}. Take the arguments with @Query().`);
  }
  const bodyIsList = parts.some(
    ({ descriptor, parameter }) => descriptor.kind === 'value' && parameter && !parameter.name,
  );

  return (args, problems) => {
    const inQuery: [string, unknown][] = [];
    const body: JsonObject = {};
    for (const [name, value] of Object.entries(args)) {
      const place = places.get(name) ?? openPlace;
      if (place === 'body') body[name] = value;
      if (place === 'param' && !inPath.has(name))
        problems.push({ path: name, message: 'is not an argument' });
      if (place === 'query' && value !== null) inQuery.push([name, value]);
    }
    const query = queryOf(inQuery);
    const url = route.path.fill(args, problems) + (query?.text ?? '');
    if (!query || url.length > maxHeaderSize) {
      const limits = `${maxHeaderSize} bytes and ${MAX_QUERY_PAIRS} values`;
      problems.push({ path: '', message: `must fit in a URL, which holds at most ${limits}` });
    }
    // Anything but a list is sent as an object, which the parser lets pass and validation refuses after the guards.
    const payload = bodyIsList ? (Array.isArray(body[LIST_BODY]) ? body[LIST_BODY] : {}) : body;
    return { url, shaped: query?.shaped, body: hasBody ? Buffer.from(JSON.stringify(payload)) : undefined };
  };
}
