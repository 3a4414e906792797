import { types } from 'node:util';
import { isPlainRecord } from '../../utils/values.js';
import { ARRAY, kindOf, OBJECT, setOwn } from '../model/json.js';
import { ownedBy, REMEMBERED_KEYS, type Layout, type ProjectionCache } from './projection-cache.js';
import { Findings } from '../model/problems.js';
import { REDACTED } from '../../redaction/secrets.js';
import { ANY_SHAPE, chooseVariant, type Shape } from '../model/shape.js';
import type { Class, JsonObject } from '../model/types.js';
import { mustBe } from '../model/wording.js';

/** A cycle always gets deeper than this, so shallower values are spared the search for one. */
const UNCHECKED_DEPTH = 16;

/** Where a value lies in its parent. The root has no place. */
type Place = string | number | undefined;

/**
 * One walk over one result, which follows `JSON.stringify` and on the way excludes, projects, redacts and checks.
 * It never changes the result, and copies only the parts that come out different.
 */
export class Projection extends Findings {
  private readonly ancestors: object[] = [];
  /** Above zero inside a loose shape, where a mismatch is no problem. */
  private tolerance = 0;
  private lastShape: Shape | undefined = undefined;
  private lastPrototype: object | undefined = undefined;
  private lastLayout: Layout | undefined = undefined;

  constructor(private readonly layouts: ProjectionCache) {
    super();
  }

  /** The value as JSON, or `undefined` where JSON has nothing for it. */
  project(shape: Shape, value: unknown, secret = false, key: string | number = '', place?: Place): unknown {
    let json = value;
    if (typeof json === 'object' ? json !== null : typeof json === 'bigint') {
      const { toJSON } = json as { toJSON?: unknown };
      if (typeof toJSON === 'function') json = toJSON.call(json, String(key));
      if (typeof json === 'object' && json !== null) {
        if (json.constructor === Object || Array.isArray(json) || !types.isBoxedPrimitive(json)) {
          return this.projectContainer(shape, json, value as object, secret, place);
        }
        json = json.valueOf();
      }
    }
    if (typeof json === 'string') json = secret ? REDACTED : json;
    else if (typeof json === 'number') json = Number.isFinite(json) ? json : null;
    else if (typeof json === 'bigint') json = secret ? REDACTED : json.toString();
    else if (typeof json !== 'boolean' && json !== null) return undefined;
    const fits =
      shape.kinds & kindOf(json) && (!shape.values || json === null || shape.values.includes(json));
    if (!fits) this.mismatch(shape, place);
    return json;
  }

  private mismatch(shape: Shape, place: Place): void {
    if (this.tolerance > 0 || shape.loose || this.full) return;
    this.add(mustBe(shape), place === undefined ? this.path : [...this.path, place]);
  }

  private projectContainer(
    declared: Shape,
    json: object,
    original: object,
    secret: boolean,
    place: Place,
  ): unknown {
    const { ancestors, path } = this;
    if (ancestors.length > UNCHECKED_DEPTH && ancestors.includes(original)) {
      throw new TypeError('The result is circular, so it has no JSON.');
    }
    const isArray = Array.isArray(json);
    let shape = declared;
    if (!(declared.kinds & (isArray ? ARRAY : OBJECT))) {
      this.mismatch(declared, place);
      // What was declared as a list of a class and is one of them, or the reverse, keeps that class's exclusions.
      shape = ownedBy(declared.owner ?? declared.items.owner);
    } else if (declared.variants) {
      shape = chooseVariant(declared.variants, json) ?? ANY_SHAPE;
    }
    ancestors.push(original);
    if (place !== undefined) path.push(place);
    if (declared.loose) this.tolerance++;
    const copy = isArray
      ? this.projectItems(shape, json, secret, json !== original)
      : this.projectFields(shape, json as JsonObject, original);
    if (declared.loose) this.tolerance--;
    if (place !== undefined) path.pop();
    ancestors.pop();
    return copy;
  }

  /** @param converted What `toJSON` gave is always copied, so that no `toJSON` of its own is called later. */
  private projectItems(shape: Shape, items: unknown[], secret: boolean, converted: boolean): unknown[] {
    let copy: unknown[] | undefined = converted ? [] : undefined;
    for (let index = 0; index < items.length; index++) {
      const itemShape = shape.leadingItems?.[index] ?? shape.items;
      const item = items[index];
      let json = this.project(itemShape, item, secret, index, index);
      if (json === undefined) json = this.project(itemShape, null, false, index, index);
      if (json !== item) copy ??= Array.from({ length: index }, (_, before) => items[before]);
      copy?.push(json);
    }
    return copy ?? items;
  }

  private layoutOf(shape: Shape, source: JsonObject, original: object): Layout {
    // What `toJSON` gave is still held to the exclusions of the class that it came from.
    const converted = source !== original && isPlainRecord(source);
    const prototype =
      (Object.getPrototypeOf(converted ? original : source) as object | null) ?? Object.prototype;
    if (converted) return this.layouts.get(shape, prototype, true);
    if (this.lastLayout && this.lastShape === shape && this.lastPrototype === prototype)
      return this.lastLayout;
    this.lastShape = shape;
    this.lastPrototype = prototype;
    return (this.lastLayout = this.layouts.get(shape, prototype, false));
  }

  private projectFields(shape: Shape, source: JsonObject, original: object): JsonObject {
    const layout = this.layoutOf(shape, source, original);
    const { recent, getters } = layout;
    const keys = Object.keys(source);
    let copy: JsonObject | undefined = source !== original || getters.length > 0 ? {} : undefined;
    for (const getter of getters) if (!keys.includes(getter)) keys.push(getter);
    // While only values change, a clone is patched, which costs far less than a copy key by key.
    let patched = source;
    let missing = shape.required.length;

    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as string;
      let step = recent[index];
      if (step?.key !== key) {
        step = layout.stepOf(key);
        if (index < REMEMBERED_KEYS) recent[index] = step;
      }
      const { name } = step;
      const value = name === undefined ? undefined : source[key];
      const typed = step.typedAs ? asInstanceOf(step.typedAs, value) : value;
      const json = this.project(step.shape, typed, step.secret, key, step.label);
      if (!copy && name !== key) copy = copyOf(patched, keys, index);
      else if (!copy && json !== value)
        setOwn(patched === source ? (patched = { ...source }) : patched, key, json);
      if (json === undefined) continue;
      if (step.required && (name === key || !keys.includes(name as string))) missing--;
      if (copy) setOwn(copy, name as string, json);
    }
    if (missing > 0 && this.tolerance === 0) {
      const json = copy ?? copyOf(patched, keys, keys.length);
      for (const name of shape.required) if (json[name] === undefined) this.addAt(name, 'is missing');
    }
    return copy ?? patched;
  }
}

/** So that all which the class hides is hidden, as the serializer would have it. */
function asInstanceOf(type: Class, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => asInstanceOf(type, item));
  // The copy would lose a `toJSON` that is inherited from a literal, and show what that hides.
  if (!isPlainRecord(value) || ('toJSON' in value && !Object.hasOwn(value, 'toJSON'))) return value;
  return Object.setPrototypeOf({ ...value }, type.prototype as object);
}

function copyOf(source: JsonObject, keys: string[], count: number): JsonObject {
  const copy: JsonObject = {};
  for (let index = 0; index < count; index++)
    setOwn(copy, keys[index] as string, source[keys[index] as string]);
  return copy;
}
