import type { NestInterceptor } from '@nestjs/common';
import type { Gate } from '../auth/gate.js';
import { type MethodGuards, methodGuards } from '../auth/method-guards.js';
import type { Filter } from '../enhancers/filters.js';
import type { Guard } from '../enhancers/guards.js';
import { type Enhancer, enhancersOf, isDurable } from '../nest/enhancers.js';
import type { Handler } from '../nest/nest-app.js';
import { type Binding, type BindingOptions, bindParameters } from '../parameters/binding.js';

/** All that runs around one method, worked out at boot. */
export interface Pipeline {
  handler: Handler;
  /** The global, class and method guards. */
  guards: Guard[];
  /** The guards for one caller: `guards`, with the endpoint's authentication added and replaced logins removed. */
  guardsFor: MethodGuards;
  interceptors: Enhancer<NestInterceptor>[];
  filters: Filter[];
  binding: Binding;
  /** Whether all that is scoped in it is durable, so that `REQUEST` is the strategy's payload. */
  durable: boolean;
}

export async function compilePipeline(
  gate: Gate,
  handler: Handler,
  options: BindingOptions,
): Promise<Pipeline> {
  const { app } = gate;
  const guards = await enhancersOf(app, handler, 'guard');
  const interceptors = await enhancersOf(app, handler, 'interceptor');
  const filters = await enhancersOf(app, handler, 'filter');
  const binding = await bindParameters(app, handler, options);
  return {
    handler,
    guards,
    guardsFor: methodGuards(gate, handler, guards),
    interceptors,
    filters,
    binding,
    durable: isDurable([
      handler.host,
      ...gate.guards.own,
      ...guards,
      ...interceptors,
      ...filters,
      ...binding.pipes,
    ]),
  };
}
