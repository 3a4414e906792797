import { types } from 'node:util';
import type { DtoOutput, Hides } from './dto/dto-output.js';
import { ARRAY, cached, kindOf, OBJECT, setOwn } from './json.js';
import { Findings } from './problems.js';
import { REDACTED } from './secrets.js';
import { ANY_SHAPE, chooseVariant, type Shape } from './shape.js';
import type { Class, JsonObject, SecretTest } from './types.js';
import { mustBe } from './wording.js';

/** What becomes of one key of a result. */
interface Step {
  key: string;
  /** Its name in the result, or nothing if it is left out. */
  name: string | undefined;
  shape: Shape;
  secret: boolean;
}

/** How the objects of one class are projected onto one shape. */
interface Layout {
  prototype: object | null;
  /** The steps of the last object, in order. Rows are alike, so the next one seldom needs a look-up. */
  recent: Step[];
  stepOf(key: string): Step;
  getters: string[];
}

const REMEMBERED_KEYS = 256;
const UNCHECKED_DEPTH = 16;

/** Follows `JSON.stringify`, and on the way excludes, projects, redacts and checks. Keeps what it learns of classes. */
export class Projector {
  private readonly layouts = new Map<Shape, WeakMap<object, Layout>>();

  /** @param inferred The shape is only a guess, so no field is dropped or renamed for its sake. */
  constructor(
    private readonly output: DtoOutput,
    private readonly isSecret: SecretTest,
    private readonly inferred: boolean,
  ) {}

  layoutOf(shape: Shape, prototype: object | null): Layout {
    const byClass = cached(this.layouts, shape, () => new WeakMap<object, Layout>());
    return cached(byClass, prototype ?? Object.prototype, () => this.layOut(shape, prototype));
  }

  private layOut(shape: Shape, prototype: object | null): Layout {
    const { output, inferred } = this;
    const target = prototype?.constructor as Class | undefined;
    const isInstance = typeof target === 'function' && Object.getPrototypeOf(prototype) !== null;
    const hides: Hides | undefined = isInstance ? output.hiddenBy(target) : undefined;
    const excluded = shape.owner ? output.excludedBy(shape.owner) : [];
    const wireNames = new Map([...shape.fields].map(([name, field]) => [field.property, name]));
    const steps = new Map<string, Step>();

    const makeStep = (key: string): Step => {
      // An instance has a field under its own name, and the serializer's copy under its name on the wire.
      const name = (isInstance || !shape.fields.has(key) ? wireNames.get(key) : undefined) ?? key;
      const field = shape.fields.get(name) ?? (inferred ? ANY_SHAPE : shape.others);
      const kept = field !== undefined && !hides?.(key) && !excluded.includes(key);
      const secret = this.isSecret(key) || this.isSecret(name) || this.isSecret(field?.property ?? key);
      return { key, name: kept ? (inferred ? key : name) : undefined, shape: field ?? ANY_SHAPE, secret };
    };
    return {
      prototype,
      recent: [],
      stepOf: (key) =>
        steps.get(key) ?? (steps.size < REMEMBERED_KEYS ? cached(steps, key, makeStep) : makeStep(key)),
      getters: isInstance && shape.owner && !inferred ? output.exposedGetters(shape.owner) : [],
    };
  }
}

/** One walk over one result, which it copies and never changes. */
export class Projection extends Findings {
  private readonly ancestors: object[] = [];
  private lastShape: Shape | undefined;
  private lastLayout: Layout | undefined;
  /** Above zero inside a loose shape, where a mismatch is no problem. */
  private tolerance = 0;

  constructor(private readonly projector: Projector) {
    super();
  }

  /** The value as JSON, or `undefined` where JSON has nothing for it. */
  project(shape: Shape, value: unknown, secret: boolean, key: string | number): unknown {
    let json = value;
    if (typeof json === 'object' ? json !== null : typeof json === 'bigint') {
      const { toJSON } = json as { toJSON?: unknown };
      if (typeof toJSON === 'function') json = toJSON.call(json, String(key));
      if (typeof json === 'object' && json !== null) {
        if (json.constructor === Object || !types.isBoxedPrimitive(json))
          return this.projectContainer(shape, json, value as object, secret, key);
        json = json.valueOf();
      }
    }
    if (typeof json === 'string') json = secret ? REDACTED : json;
    else if (typeof json === 'number') json = Number.isFinite(json) ? json : null;
    else if (typeof json === 'bigint') json = secret ? REDACTED : json.toString();
    else if (typeof json !== 'boolean' && json !== null) return undefined;
    if (!(shape.kinds & kindOf(json)) || (shape.values && json !== null && !shape.values.includes(json)))
      this.mismatch(shape, key);
    return json;
  }

  private mismatch(shape: Shape, key: string | number): void {
    if (this.tolerance > 0 || shape.loose || this.full) return;
    this.add(mustBe(shape), this.ancestors.length === 0 ? this.path : [...this.path, key]);
  }

  private projectContainer(
    declared: Shape,
    json: object,
    original: object,
    secret: boolean,
    key: string | number,
  ): unknown {
    const { ancestors, path } = this;
    // A cycle always gets this deep, so shallow values are spared the search.
    if (ancestors.length > UNCHECKED_DEPTH && ancestors.includes(original))
      throw new TypeError('The result is circular, so it has no JSON.');
    const isArray = Array.isArray(json);
    let shape = declared;
    if (!(declared.kinds & (isArray ? ARRAY : OBJECT))) {
      this.mismatch(declared, key);
      shape = ANY_SHAPE;
    } else if (declared.variants) {
      shape = chooseVariant(declared.variants, json) ?? ANY_SHAPE;
    }
    const isRoot = ancestors.push(original) === 1;
    if (!isRoot) path.push(key);
    if (declared.loose) this.tolerance++;
    const copy = isArray
      ? this.projectItems(shape, json, secret)
      : this.projectFields(shape, json as JsonObject, original);
    if (declared.loose) this.tolerance--;
    if (!isRoot) path.pop();
    ancestors.pop();
    return copy;
  }

  private projectItems(shape: Shape, items: unknown[], secret: boolean): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < items.length; index++) {
      const item = shape.leadingItems?.[index] ?? shape.items;
      const json = this.project(item, items[index], secret, index);
      copy.push(json === undefined ? this.project(item, null, false, index) : json);
    }
    return copy;
  }

  private projectFields(shape: Shape, source: JsonObject, original: object): JsonObject {
    // What `toJSON` gave is still held to the exclusions of the class that it came from.
    const from = source === original || source.constructor === Object ? original : source;
    const prototype = Object.getPrototypeOf(from) as object | null;
    if (this.lastShape !== shape || this.lastLayout?.prototype !== prototype) {
      this.lastShape = shape;
      this.lastLayout = this.projector.layoutOf(shape, prototype);
    }
    const layout = this.lastLayout;
    const { recent, getters } = layout;
    const copy: JsonObject = {};
    const keys = Object.keys(source);
    if (getters.length > 0) keys.push(...getters.filter((getter) => !keys.includes(getter)));

    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as string;
      let step = recent[index];
      if (step?.key !== key) {
        step = layout.stepOf(key);
        if (index < REMEMBERED_KEYS) recent[index] = step;
      }
      if (step.name === undefined) continue;
      const json = this.project(step.shape, source[key], step.secret, key);
      if (json !== undefined) setOwn(copy, step.name, json);
    }
    if (this.tolerance === 0) {
      for (const name of shape.required) if (copy[name] === undefined) this.addAt(name, 'is missing');
    }
    return copy;
  }
}
