export type Awaitable<T> = T | Promise<T>;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** An object that is no instance of a class: a literal of any realm, or one without a prototype, as query parsers make. */
export function isPlainRecord(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value)) return false;
  // True for nearly every object, and cheaper than reading the prototype.
  if (value.constructor === Object) return true;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isThenable(value: unknown): value is Promise<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

export function isScalar(value: unknown): value is string | number | boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}

/** Like `then`, but synchronous if `value` is not a promise, which saves most calls a microtask. */
export function andThen<T, R>(value: Awaitable<T>, next: (value: T) => Awaitable<R>): Awaitable<R> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

export function parseJsonOrKeep(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** JSON text that is the same for any order of keys. Stored digests are made of it, so it must not change. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_name, held: unknown) =>
    isRecord(held) ? Object.fromEntries(Object.entries(held).sort(([a], [b]) => (a < b ? -1 : 1))) : held,
  );
}

/** An object and its prototypes, nearest first, without `Object.prototype`. */
export function lineage(start: object): object[] {
  const parent = Object.getPrototypeOf(start) as object | null;
  return parent === null ? [] : [start, ...lineage(parent)];
}

/** Makes an ordinary property, in place of any getter or setter of that name. */
export function defineValue(target: object, key: string, value: unknown): void {
  Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Assigns, without letting the key `__proto__` reach the prototype. */
export function setOwn(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else defineValue(target, key, value);
}

export function mapValues<From, To>(
  record: Record<string, From>,
  map: (value: From, key: string) => To,
  keys = Object.keys(record),
): Record<string, To> {
  const mapped: Record<string, To> = {};
  for (const key of keys) setOwn(mapped, key, map(record[key] as From, key));
  return mapped;
}

/** A copy with only the fields that pass the test. */
export function pickBy<T>(
  record: Record<string, T>,
  test: (value: T, key: string) => boolean,
): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key, value]) => test(value, key)));
}

/** A copy that, when spread, overrides no default with `undefined`. */
export const withoutUndefined = <T extends object>(options: T): Partial<T> =>
  pickBy(options as Record<string, unknown>, (value) => value !== undefined) as Partial<T>;

/** Returns undefined if `run` throws. */
export function attempt<T>(run: () => T): T | undefined {
  try {
    return run();
  } catch {
    return undefined;
  }
}

/** V8 keeps a wider object as a hash table, whose keys it sorts anew for each spread or loop. */
const MAX_SPREAD_FIELDS = 1000;

/** A deep copy of plain objects and arrays. Instances of classes are shared. */
export function copyJson(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson);
  if (!isPlainRecord(value)) return value;
  const keys = Object.keys(value);
  if (keys.length > MAX_SPREAD_FIELDS) return mapValues(value, copyJson, keys);
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyJson(copy[name]);
  return copy;
}

/** Gets the value of a key from a `Map`, a `WeakMap` or an LRU cache, and makes it the first time. */
export function cached<Key, Value>(
  cache: { get(key: Key): Value | undefined; set(key: Key, value: NoInfer<Value>): unknown },
  key: Key,
  make: (key: Key) => Value,
): Value {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = make(key)));
  return value;
}

export function isSameList(first: string[], second: string[]): boolean {
  if (first.length !== second.length) return false;
  for (let index = 0; index < first.length; index++) if (first[index] !== second[index]) return false;
  return true;
}
