import { decoratedEndpoint } from '../http/endpoint.controller.js';
import { resolveIn } from '../nest/enhancers.js';
import type { NestApp, Target } from '../nest/nest-app.js';
import { type Guard, isNamed, passesGuards } from '../pipeline/guards.js';
import type { Scene } from '../pipeline/scene.js';
import { keysAskedOf, watchReads } from './metadata-reads.js';

/** One of `auth.guards`, with an endpoint handler of its own, so that what it asks of it can be told from the others'. */
export interface OwnGuard {
  guard: Guard;
  reference: unknown;
  endpoint: Target;
  asked: ReadonlySet<unknown>;
}

export async function ownGuards(
  app: NestApp,
  references: unknown[],
  decorators: MethodDecorator[],
): Promise<OwnGuard[]> {
  return (await resolveIn(app, app.home, 'guard', references)).map((guard, at) => {
    const { type, method } = decoratedEndpoint(decorators);
    const endpoint = { type, method, module: app.home };
    return { guard, reference: references[at], endpoint, asked: keysAskedOf(type, method) };
  });
}

export async function passesOwnGuards(own: OwnGuard[], scene: Scene): Promise<boolean> {
  watchReads();
  for (const { guard, endpoint } of own) if (!(await passesGuards([guard], scene, endpoint))) return false;
  return true;
}

/**
 * A roles guard finds no `@Roles()` on the endpoint, and would let everyone at a method that has some. So one that has
 * asked for metadata which the method carries joins the method's guards.
 */
export function withOwnGuards(guards: Guard[], own: OwnGuard[], { type, method }: Target): Guard[] {
  let all = guards;
  for (const { guard, reference, asked } of own) {
    const isAddressed = [...asked].some(
      (key) => Reflect.hasMetadata(key, method) || Reflect.hasMetadata(key, type),
    );
    if (isAddressed && !guards.some((other) => isNamed(other, reference))) all = [...all, guard];
  }
  return all;
}
