import { attempt, copyJson, isThenable } from '../../utils/values.js';
import { MAX_PROBLEMS, type Path } from '../model/problems.js';
import type { SchemaNode } from '../model/schema-node.js';
import { type Shape, shapeOf } from '../model/shape.js';
import type { Checked, Class, JsonObject } from '../model/types.js';
import { Repair } from './repair.js';

type Check = (value: unknown, path: Path) => Checked | Promise<Checked>;

/** Repair, which also notes each object that stands for a class. The inner ones come first. */
class TypeWalk extends Repair {
  readonly instances: { owner: Class; fields: JsonObject; path: Path }[] = [];

  protected override coerceFields(shape: Shape, fields: JsonObject): void {
    const { owner } = shape;
    if (!owner || shape.isPlainClass) super.coerceFields(shape, fields);
    if (owner) this.instances.push({ owner, fields, path: [...this.path] });
  }
}

/** A constructor that needs arguments is skipped. */
function instanceOf(owner: Class, fields: JsonObject): Checked {
  const instance =
    attempt(() => new (owner as new () => object)()) ?? (Object.create(owner.prototype as object) as object);
  return { ok: true, value: Object.assign(instance, fields) };
}

/** Whether the method receives a value of this shape as JSON has it. */
function isPlainJson(root: Shape): boolean {
  const shapes = new Set([root]);
  for (const shape of shapes) {
    if (shape.date || shape.bigint || shape.owner) return false;
    const { items, leadingItems = [], variants = [], fields, others = root } = shape;
    for (const inner of [items, others, ...leadingItems, ...variants, ...fields.values()]) shapes.add(inner);
  }
  return true;
}

/**
 * Validates a value of a TypeScript type, and gives it with its dates, bigints and class instances.
 *
 * @param dtos The classes inside it that have their own validation.
 * @param isRepaired Whether the value is the repaired arguments themselves, and not what a request has made of them.
 */
export function typeCheck(node: SchemaNode, dtos: Map<Class, { check: Check }>, isRepaired: boolean): Check {
  let isSettled: boolean | undefined;
  return (sent, path) => {
    const shape = shapeOf(node);
    // Repair has enforced all but what a union or a record says of the whole object.
    isSettled ??= isRepaired && !shape.variants && !shape.check && isPlainJson(shape);
    if (isSettled) return { ok: true, value: sent };
    const walk = new TypeWalk('keep', true, [...path]);
    const root = { value: walk.coerce(shape, copyJson(sent)) };
    if (walk.instances.length === 0 || walk.problems.length > 0) return walk.verdict(root.value);

    const put = (at: Path, checked: Checked): void => {
      if (!checked.ok) return void walk.problems.push(...checked.problems);
      const keys = ['value', ...at.slice(path.length)];
      const holder = keys.slice(0, -1).reduce<JsonObject>((held, key) => held[key] as JsonObject, root);
      holder[keys.at(-1)!] = checked.value;
    };
    const pending: Promise<void>[] = [];
    for (const { owner, fields, path: at } of walk.instances) {
      if (walk.problems.length > MAX_PROBLEMS) break;
      const checked = dtos.get(owner)?.check(fields, [...at]) ?? instanceOf(owner, fields);
      if (isThenable(checked)) pending.push(checked.then((settled) => put(at, settled as Checked)));
      else put(at, checked);
    }
    const verdict = (): Checked => walk.verdict(root.value);
    return pending.length > 0 ? Promise.all(pending).then(verdict) : verdict();
  };
}
