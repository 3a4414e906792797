import { decoratedEndpoint } from '../http/endpoint.controller.js';
import { resolveIn } from '../nest/enhancers.js';
import type { Handler, NestApp, Target } from '../nest/nest-app.js';
import { type Guard, isNamed, passesGuards } from '../enhancers/guards.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import { isPlainRecord } from '../utils/values.js';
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
    return {
      guard,
      reference: references[at],
      endpoint,
      asked: keysAskedOf(type, type.prototype as object, method),
    };
  });
}

export async function passesOwnGuards(own: OwnGuard[], handlerContext: HandlerContext): Promise<boolean> {
  watchReads();
  for (const { guard, endpoint } of own)
    if (!(await passesGuards([guard], handlerContext, endpoint))) return false;
  return true;
}

/** A decorator may store its value on the function or the class, or under the method's name. */
const carries = ({ type, method, key: name }: Handler, key: unknown): boolean =>
  Reflect.hasMetadata(key, method) ||
  Reflect.hasMetadata(key, type) ||
  Reflect.hasMetadata(key, type, name) ||
  Reflect.hasMetadata(key, type.prototype as object, name);

/** What a decorator without an argument, such as `@Public()`, stores. `Reflector.createDecorator` stores `{}`. */
const isMark = (value: unknown): boolean =>
  value === true || (isPlainRecord(value) && Object.keys(value).length === 0);

/**
 * A roles guard finds no `@Roles()` on the endpoint, and would let everyone at a method that has some. So one that has
 * asked for metadata which the method carries joins the method's guards. So does one that found a mark on the
 * endpoint, since it may have stopped there and asked for nothing more.
 */
export function withOwnGuards(guards: Guard[], own: OwnGuard[], handler: Handler): Guard[] {
  let all = guards;
  for (const { guard, reference, endpoint, asked } of own) {
    const isAddressed = [...asked].some(
      (key) => carries(handler, key) || isMark(Reflect.getMetadata(key, endpoint.method)),
    );
    if (isAddressed && !guards.some((other) => isNamed(other, reference))) all = [...all, guard];
  }
  return all;
}
