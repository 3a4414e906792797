import { attempt, copyJson, isThenable } from '../../utils/values.js';
import { dtoCheck } from '../input/dto/dto-check.js';
import type { DtoInput } from '../input/dto/dto-input.js';
import { Repair } from '../input/repair.js';
import { MAX_PROBLEMS, type Path } from '../model/problems.js';
import type { SchemaNode } from '../model/schema-node.js';
import { type Shape, shapeOf } from '../model/shape.js';
import type { Checked, Class, JsonObject } from '../model/types.js';

/** Repair, which also notes each object that stands for a class. The inner ones come first. */
class TypeWalk extends Repair {
  readonly instances: { owner: Class; fields: JsonObject; path: Path; isDto: boolean }[] = [];

  protected override coerceFields(shape: Shape, fields: JsonObject): void {
    const { owner } = shape;
    const isDto = owner !== undefined && !shape.isPlainClass;
    if (!isDto) super.coerceFields(shape, fields);
    if (owner) this.instances.push({ owner, fields, path: [...this.path], isDto });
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

/** Validates a value of a TypeScript type, and gives it with its dates, bigints and class instances. */
export function typeCheck(
  node: SchemaNode,
  input: DtoInput,
): (value: unknown, path: Path) => Checked | Promise<Checked> {
  let isSettled: boolean | undefined;
  return (sent, path) => {
    const shape = shapeOf(node);
    // A service method receives the repaired arguments themselves.
    // Repair enforces all but what a union or a record says of the whole object.
    isSettled ??= input.source === 'arguments' && !shape.variants && !shape.check && isPlainJson(shape);
    if (isSettled) return { ok: true, value: sent };
    const walk = new TypeWalk('keep', true, [...path]);
    const root = [walk.coerce(shape, copyJson(sent))];
    if (walk.instances.length === 0 || walk.problems.length > 0) return walk.verdict(root[0]);

    const put = (at: Path, checked: Checked): void => {
      if (!checked.ok) return void walk.problems.push(...checked.problems);
      const keys = [0, ...at.slice(path.length)];
      const holder = keys
        .slice(0, -1)
        .reduce((held, key) => held[key] as JsonObject, root as unknown as JsonObject);
      holder[keys.at(-1)!] = checked.value;
    };
    const pending: Promise<void>[] = [];
    for (const { owner, fields, path: at, isDto } of walk.instances) {
      if (walk.problems.length > MAX_PROBLEMS) break;
      const checked = isDto ? dtoCheck(input)(owner, fields, [...at], false) : instanceOf(owner, fields);
      if (isThenable(checked)) pending.push(checked.then((settled) => put(at, settled as Checked)));
      else put(at, checked);
    }
    return pending.length > 0
      ? Promise.all(pending).then(() => walk.verdict(root[0]))
      : walk.verdict(root[0]);
  };
}
