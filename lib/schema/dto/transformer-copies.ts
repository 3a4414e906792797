import { Exclude, Expose, Transform, Type } from 'class-transformer';

interface Storage {
  getStrategy(target: new () => unknown): string;
}

/** Finds the private map in which a decorator stores its metadata, by watching the decorator's call of `Map.has`. */
function mapBehind(decorator: PropertyDecorator): unknown {
  class Probe {}
  const original = Object.getOwnPropertyDescriptor(Map.prototype, 'has')!;
  const maps: unknown[] = [];
  Map.prototype.has = function (key: unknown): boolean {
    if (key === Probe) maps.push(this);
    return Reflect.apply(original.value as () => boolean, this, [key]) as boolean;
  };
  try {
    decorator(Probe.prototype, 'field');
  } finally {
    Object.defineProperty(Map.prototype, 'has', original);
  }
  return maps[0];
}

/**
 * Webpack gives the app class-transformer's `module` build, while `storage` belongs to its CommonJS build and would
 * not see the app's `@Exclude()`. In that case this points `storage` at the app's metadata.
 */
export function shareAppMetadata(storage: Storage): void {
  class Probe {}
  Exclude()(Probe);
  if (storage.getStrategy(Probe) === 'excludeAll') return;
  const maps = {
    _excludeMetadatas: mapBehind(Exclude()),
    _exposeMetadatas: mapBehind(Expose()),
    _typeMetadatas: mapBehind(Type(() => String)),
    _transformMetadatas: mapBehind(Transform(() => {})),
  };
  if (Object.values(maps).includes(undefined)) {
    throw new Error(
      'class-transformer is bundled twice, so its decorators cannot be read. Leave it out of the bundle, or alias "class-transformer$" to "class-transformer/cjs".',
    );
  }
  Object.assign(storage, maps);
}
