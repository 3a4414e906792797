import type { Target } from '../nest/nest-app.js';
import { isNestMetadataKey } from '../nest/nest-internals.js';
import { isPlainRecord } from '../utils/values.js';

export type MetadataEntry = [key: unknown, value: unknown];

const isAppKey = (key: unknown): boolean =>
  !isNestMetadataKey(key) && !(typeof key === 'string' && /^(design:|swagger\/|mcp:)/.test(key));

/** What decorators such as `@Roles()` have stored for a method or its class, which any guard may be enforcing. */
export function appMetadata({ type, method, key: name }: Target): MetadataEntry[] {
  const places: [object, string?][] = [[method], [type], [type, name], [type.prototype as object, name]];
  const stored = places.flatMap(([holder, member]) =>
    Reflect.getMetadataKeys(holder, member!)
      .filter(isAppKey)
      .map((key): MetadataEntry => [key, Reflect.getMetadata(key, holder, member!)]),
  );
  // Some decorators set a property on the function instead.
  return [...stored, ...Object.entries(method)];
}

/** Whether it is what a decorator without an argument, such as `@Public()`, stores. `createDecorator` stores `{}`. */
export const isFlag = ([, value]: MetadataEntry): boolean =>
  value === true || (isPlainRecord(value) && Object.keys(value).length === 0);

/** Whether a guard could use this metadata to refuse a caller. Throttler settings and `@Public()` refuse nobody. */
export function mayRestrict(entry: MetadataEntry): boolean {
  const key = String(entry[0] as string);
  const isExemption = isFlag(entry) && /public|skip|exempt|allow|anonym|ignore|optional/i.test(key);
  return !isExemption && !key.startsWith('THROTTLER:');
}
