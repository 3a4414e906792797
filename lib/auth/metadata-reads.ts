const READERS = ['getMetadata', 'getOwnMetadata', 'hasMetadata', 'hasOwnMetadata'] as const;

type Reader = (key: unknown, target: object, property?: string | symbol) => unknown;

const keysByTarget = new WeakMap<object, Set<unknown>>();
let noting: unknown;

/** Gives the set that gathers each metadata key asked of these targets, while `watchReads` is in force. */
export function keysAskedOf(...targets: object[]): ReadonlySet<unknown> {
  const keys = new Set<unknown>();
  for (const target of targets) keysByTarget.set(target, keys);
  return keys;
}

/**
 * Nothing but a guard's own reads says which decorators it enforces, and `Reflect`'s readers, which `Reflector` calls
 * too, have no hook. So they are wrapped, with no change to what they give. A later copy of reflect-metadata replaces them.
 */
export function watchReads(): void {
  const readers: Record<(typeof READERS)[number], Reader> = Reflect as never;
  if (readers.getMetadata === noting) return;
  for (const name of READERS) {
    const read = readers[name];
    readers[name] = (key, target, property) => {
      keysByTarget.get(target)?.add(key);
      return read(key, target, property);
    };
  }
  noting = readers.getMetadata;
}
