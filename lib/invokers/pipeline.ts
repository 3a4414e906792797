import type { NestInterceptor } from '@nestjs/common';
import { type Enhancer, enhancersOf, isDurable, type Provided, provided } from '../nest/enhancers.js';
import type { Handler, NestApp } from '../nest/nest-app.js';
import { type Binding, type BindingOptions, bindParameters } from '../parameters/binding.js';
import type { Filter } from '../enhancers/filters.js';
import type { Guard } from '../enhancers/guards.js';
import { type RequestBuilder, requestBuilder, type Route, routeOf } from './route/route.js';

/** All that runs around one method, worked out at boot. */
export interface Pipeline {
  handler: Handler;
  host: Provided<object>;
  guards: Guard[];
  interceptors: Enhancer<NestInterceptor>[];
  filters: Filter[];
  binding: Binding;
  /** Whether all that is scoped in it is durable, so that `REQUEST` is the strategy's payload. */
  durable: boolean;
  route?: Route & { buildRequest: RequestBuilder };
}

export interface PipelineOptions extends Omit<BindingOptions, 'pathParameters'> {
  readsBodyOfGet: boolean;
}

export async function compilePipeline(
  app: NestApp,
  handler: Handler,
  options: PipelineOptions,
): Promise<Pipeline> {
  const route = handler.isRoute ? routeOf(app, handler) : undefined;
  const host = provided<object>(handler.wrapper);
  const guards = await enhancersOf(app, handler, 'guard');
  const interceptors = await enhancersOf(app, handler, 'interceptor');
  const filters = await enhancersOf(app, handler, 'filter');
  const binding = await bindParameters(app, handler, {
    ...options,
    pathParameters: route?.path.parameters ?? [],
  });
  return {
    handler,
    host,
    guards,
    interceptors,
    filters,
    binding,
    durable: isDurable([host, ...guards, ...interceptors, ...filters, ...binding.pipes]),
    route: route && { ...route, buildRequest: requestBuilder(route, binding, options.readsBodyOfGet) },
  };
}
