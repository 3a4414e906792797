import { cached } from '../../utils/values.js';
import { ARRAY, kindOf } from '../model/json.js';
import { ANY_SHAPE, type Shape } from '../model/shape.js';
import type { JsonObject } from '../model/types.js';
import { coerceScalar } from './scalars.js';

/** Finds the variants of a union that a value fits with no repair, so that a valid value is never read as another variant. */
export class FittingVariants {
  /** Without this cache, the work on a recursive union would double at each level. */
  private readonly known = new Map<Shape[], Map<object, Shape[]>>();

  /** The variants that fit the value, or all of them if none does. */
  candidates(variants: Shape[], value: object): Shape[] {
    const fitting = this.fitting(variants, value);
    return fitting.length > 0 ? fitting : variants;
  }

  private fitting(variants: Shape[], value: object): Shape[] {
    const known = cached(this.known, variants, () => new Map<object, Shape[]>());
    return cached(known, value, () => variants.filter((variant) => this.fits(variant, value)));
  }

  private fits(shape: Shape, value: unknown): boolean {
    const kind = kindOf(value);
    if (shape === ANY_SHAPE || shape.lenient) return true;
    if (kind < ARRAY) return coerceScalar(shape, value) === value;
    if (!(shape.kinds & kind) || shape.check?.(value)) return false;
    if (shape.variants) return this.fitting(shape.variants, value as object).length > 0;
    if (Array.isArray(value))
      return value.every((item, at) => this.fits(shape.leadingItems?.[at] ?? shape.items, item));
    const record = value as JsonObject;
    return (
      shape.required.every((name) => Object.hasOwn(record, name)) &&
      Object.entries(record).every(([name, held]) => {
        const field = shape.fields.get(name) ?? shape.others;
        return field !== undefined && this.fits(field, held);
      })
    );
  }
}
