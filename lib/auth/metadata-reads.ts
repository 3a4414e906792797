const keysByTarget = new WeakMap<object, Set<unknown>>();
let noting: unknown;

/** Gives the set that gathers each metadata key asked of these targets, while `watchReads` is in force. */
export function keysAskedOf(...targets: object[]): ReadonlySet<unknown> {
  const keys = new Set<unknown>();
  for (const target of targets) keysByTarget.set(target, keys);
  return keys;
}

/**
 * Nothing but a guard's own reads says which decorators it enforces, and `Reflect.getMetadata`, which `Reflector` calls
 * too, has no hook. So it is wrapped, with no change to what it gives. A later copy of reflect-metadata replaces it.
 */
export function watchReads(): void {
  const read = Reflect.getMetadata;
  if (read === noting) return;
  noting = Reflect.getMetadata = (key: unknown, target: object, property?: string | symbol): unknown => {
    keysByTarget.get(target)?.add(key);
    return read(key, target, property!);
  };
}
