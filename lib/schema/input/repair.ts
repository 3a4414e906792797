import { JsonLimits, MAX_DEPTH, TOO_DEEP } from '../../utils/json-limits.js';
import { isPlainRecord } from '../../utils/values.js';
import { ANY_KIND, ARRAY, attempt, BOOLEAN, kindOf, NULL, NUMBER, OBJECT, STRING } from '../model/json.js';
import { Findings, type Path } from '../model/problems.js';
import { mendScalar } from './scalars.js';
import type { SchemaNode } from '../model/schema-node.js';
import { ANY_SHAPE, chooseVariant, type Shape, shapeOf } from '../model/shape.js';
import type { JsonObject } from '../model/types.js';
import { mustBe, oneOf, unknownField } from '../model/wording.js';

/** More objects than a request can hold. */
const NEVER = 2 ** 29;

/** One walk over arguments, which mends them in place and notes what it cannot mend. */
export class Repair extends Findings {
  /** How many objects pass before required fields are looked for. That is otherwise left to the validators. */
  objectsUntilCounting = NEVER;
  missing = 0;
  private limits?: JsonLimits;

  /**
   * @param unknown What becomes of fields that no schema names.
   * @param reviveDates Whether the text of a date becomes a `Date`, for a validator that wants one.
   */
  constructor(
    private readonly unknown: 'reject' | 'strip' | 'keep',
    private readonly reviveDates = false,
    path?: Path,
  ) {
    super(path);
  }

  mend(shape: Shape, value: unknown): unknown {
    if (value === undefined) return value;
    const kind = kindOf(value);
    if (kind >= ARRAY) return this.mendContainer(shape, value as object, kind);

    // The call is refused already, so no method will read this.
    if (this.full) return value;

    const scalar = mendScalar(shape, value);
    if (scalar !== undefined) {
      return this.reviveDates && kind === STRING && wantsDate(shape) ? new Date(scalar as string) : scalar;
    }
    if (kind === STRING && shape.kinds >= ARRAY && /^\s*[[{]/.test(value as string)) {
      // The endpoint bounds a request, but not JSON that arrives inside a string.
      const excess = (this.limits ??= new JsonLimits()).excessOf(Buffer.from(value as string));
      if (excess) return this.refuseExcess(excess);
      const parsed = attempt((): unknown => JSON.parse(value as string));
      if (parsed === undefined && !shape.lenient) this.add(`${mustBe(shape)}, not text that is broken JSON`);
      if (parsed && shape.kinds & kindOf(parsed)) return this.mend(shape, parsed);
    }
    if (!shape.lenient || wouldBeGuessed(shape, kind)) this.refuse(shape);
    return value;
  }

  private refuse(shape: Shape): void {
    if (!this.full) this.add(mustBe(shape));
  }

  private refuseExcess(excess: string): null {
    this.add(excess);
    return null;
  }

  private mendContainer(declared: Shape, value: object, kind: number): unknown {
    if (this.path.length > MAX_DEPTH) return this.refuseExcess(TOO_DEEP);
    // Only the app's middleware can have put an instance here.
    if (kind === OBJECT && !isPlainRecord(value)) return value;
    let shape = declared;
    if (!(declared.kinds & kind)) {
      if (!declared.lenient || wouldBeGuessed(declared, kind)) this.refuse(declared);
      shape = ANY_SHAPE;
    } else if (declared.variants) {
      shape = this.variantOf(declared, declared.variants, value) ?? ANY_SHAPE;
    }
    if (kind === OBJECT) this.mendFields(shape, value as JsonObject);
    else this.mendItems(shape, value as unknown[]);
    return value;
  }

  private variantOf({ tag }: Shape, variants: Shape[], value: object): Shape | undefined {
    if (tag === undefined || Array.isArray(value)) return chooseVariant(variants, value);
    const sent = (value as JsonObject)[tag];
    if (
      sent === undefined &&
      variants.some((variant) => variant.fields.has(tag) && !variant.required.includes(tag))
    ) {
      return chooseVariant(variants, value);
    }
    const exact = variants.find((variant) => variant.fields.get(tag)?.values?.includes(sent));
    if (exact) return exact;
    const tagged = variants.filter((variant) => variant.fields.has(tag));
    const near = tagged.filter((variant) => mendScalar(variant.fields.get(tag) as Shape, sent) !== undefined);
    if (near.length === 1) return near[0];
    this.addAt(tag, `must be ${oneOf(tagged.flatMap((variant) => variant.fields.get(tag)?.values ?? []))}`);
    return undefined;
  }

  private mendItems(shape: Shape, items: unknown[]): void {
    for (let index = 0; index < items.length; index++) {
      const itemShape = shape.leadingItems?.[index] ?? shape.items;
      const item = items[index];
      if (isFine(itemShape, item)) continue;
      this.path.push(index);
      items[index] = this.mend(itemShape, item);
      this.path.pop();
    }
  }

  private mendFields(shape: Shape, record: JsonObject): void {
    if (this.objectsUntilCounting-- <= 0) this.countMissing(shape, record);
    for (const name in record) {
      const value = record[name];
      let field = shape.fields.get(name);
      if (field === undefined) {
        const reserved = name === '__proto__' || name === 'constructor';
        field = reserved ? undefined : shape.others;
        if (field === undefined) {
          this.dropUnknown(shape, record, name, reserved);
          continue;
        }
      } else if (value === null && meansAbsent(shape, field, name)) {
        delete record[name];
        continue;
      }
      if (isFine(field, value)) continue;
      this.path.push(name);
      const mended = this.mend(field, value);
      if (mended !== value) record[name] = mended;
      this.path.pop();
    }
  }

  private countMissing({ required, fields }: Shape, record: JsonObject): void {
    for (const name of required) {
      const field = record[name] === undefined ? fields.get(name) : undefined;
      // Libraries list a field of any type, or one with a fallback, as required, and may then let it be absent.
      if (!field || field.kinds === ANY_KIND || field.hasDefault) continue;
      this.missing++;
      this.addAt(name, 'is required');
    }
  }

  private dropUnknown(shape: Shape, record: JsonObject, name: string, reserved: boolean): void {
    if (!reserved && this.unknown === 'keep') return;
    delete record[name];
    if (this.full) return;
    if (reserved) this.addAt(name, 'is not allowed as the name of a field');
    else if (this.unknown === 'reject') this.addAt(name, unknownField(name, [...shape.fields.keys()]));
  }
}

/** The common case, settled without a call or a path: a scalar of the right kind, with no more to check. */
function isFine(shape: Shape, value: unknown): boolean {
  const kind = kindOf(value);
  if (kind >= ARRAY || !(shape.kinds & kind) || shape.date || shape.variants) return false;
  return shape.values === undefined || shape.values.includes(value);
}

function meansAbsent(parent: Shape, field: Shape, name: string): boolean {
  return field.nullIsAbsent || (!(field.kinds & NULL) && !parent.required.includes(name));
}

function wantsDate(shape: Shape): boolean {
  return (
    shape.date ||
    (shape.variants?.every((variant) => variant.date || !(variant.kinds & STRING)) === true &&
      (shape.kinds & STRING) !== 0)
  );
}

/** `parseInt`, `String`, `Boolean` and `new Date` make something of nearly anything, so these are never left to the app. */
function wouldBeGuessed(shape: Shape, kind: number): boolean {
  if (shape.date) return kind !== NULL;
  if (kind >= ARRAY && shape.kinds < ARRAY && !shape.loose) return true;
  if (shape.values || shape.kinds & ~(NUMBER | BOOLEAN | NULL)) return false;
  if (shape.loose || kind === NULL) return kind === STRING;
  // A transform may turn 12.5 into the integer that the rules want.
  return !(kind & NUMBER && shape.kinds & NUMBER);
}

/** A copy that can be mended without changing what the guards and the audit trail hold. */
export function copyJson(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson);
  if (!isPlainRecord(value)) return value;
  const copy: JsonObject = { ...value };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyJson(copy[name]);
  return copy;
}

/** A typed copy of what a parameter received: a URL's strings as numbers and booleans, and dates revived if asked. */
export function typedCopy(node: SchemaNode, value: unknown, reviveDates: boolean): unknown {
  return new Repair('keep', reviveDates).mend(shapeOf(node), copyJson(value));
}
