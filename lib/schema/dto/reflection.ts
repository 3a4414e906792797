import { attempt, lineage } from '../../utils/values.js';
import type { Class } from '../model/types.js';

export function metadataOf(key: string, target: object, property?: string): unknown {
  const reflect = Reflect as { getMetadata?(key: string, target: object, property?: string): unknown };
  return reflect.getMetadata?.(key, target, property);
}

/** The class and its ancestors, the oldest first. By prototype, as class-validator goes, so a mixin counts too. */
export const classChain = (target: Class): Class[] =>
  [
    target,
    ...lineage(target.prototype as object)
      .slice(1)
      .map(({ constructor }) => constructor as Class),
  ]
    .filter((type) => typeof type === 'function')
    .reverse();

/** Whether a property is a method, or a getter with no setter, in these classes. */
export function isComputed(owners: Class[], property: string): boolean {
  for (let index = owners.length - 1; index >= 0; index--) {
    const descriptor = Object.getOwnPropertyDescriptor(owners[index]?.prototype, property);
    if (descriptor) return !descriptor.set;
  }
  return false;
}

/** A type as Swagger and TypeORM take one: itself, or an arrow function that gives it later. */
export function resolveLazy(type: unknown): unknown {
  const isLazy = typeof type === 'function' && type !== BigInt && (!type.prototype || type.name === 'type');
  return isLazy ? attempt(type as () => unknown) : type;
}
