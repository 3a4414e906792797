import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../values.js';
import { attempt, cached, isPlain } from '../json.js';
import type { Findings } from '../problems.js';
import { isIsoDate, mendScalar, readBoolean } from '../scalars.js';
import type { Shape } from '../shape.js';
import type { Class, JsonObject } from '../types.js';
import { oneOf } from '../wording.js';
import { callersFault, isMisreading } from './custom-transforms.js';
import type { DtoInput } from './dto-input.js';
import { planClass, stepFor, type ClassPlan, type Step } from './instance-steps.js';
import { discriminatorOf, Untyped } from './transformer-metadata.js';

/** Converts as class-transformer does, but for reading "false" as false. */
export function toPrimitive(value: unknown, type: unknown): unknown {
  if (type === String) return String(value);
  if (type === Number) return Number(value);
  if (type === Boolean) return (typeof value === 'string' ? readBoolean(value) : undefined) ?? Boolean(value);
  return type === Date ? new Date(value as string) : Buffer.from(value as string);
}

export const isPrimitiveType = (type: unknown): boolean =>
  type === String || type === Number || type === Boolean || type === Date || type === Buffer;

function readText(shape: Shape, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => readText(shape.items, item));
  if (typeof value !== 'string') return value;
  if (shape.date) return isIsoDate(value) ? new Date(value) : value;
  return mendScalar(shape, value) ?? value;
}

/** `plainToInstance`, with what it looks up for every key of every object worked out once per class. */
export class Instantiator {
  private readonly plans = new WeakMap<Class, ClassPlan>();

  constructor(private readonly input: DtoInput) {}

  convert(value: unknown, type: unknown, findings: Findings): unknown {
    if (value === null || value === undefined) return value;
    if (Array.isArray(value))
      return this.convertItems(value, findings, (item) => this.convert(item, type, findings));
    if (type !== undefined && isPrimitiveType(type)) return attempt(() => toPrimitive(value, type)) ?? value;
    if (typeof value !== 'object') return value;
    // An object is no array, whatever class-transformer would make of its keys.
    if (isPlain(value))
      return this.instantiate(
        value as JsonObject,
        (type && type !== Array ? type : Untyped) as Class,
        findings,
      );
    return this.input.transformer.delegate(value, type);
  }

  /**
   * What a pipe with no options hands over: the value as it came. A field that passed only for being read as its
   * type stays so, since the method has never had "false" there.
   */
  asReceived(value: unknown, target: Class): unknown {
    if (Array.isArray(value)) return value.map((item) => this.asReceived(item, target));
    if (!isRecord(value)) return value;
    let received = value;
    for (const key in value) {
      const step = this.plans.get(target)?.steps.get(key);
      const read =
        step?.textAs && step.checked && !step.type ? readText(step.textAs, value[key]) : value[key];
      if (read !== value[key]) received = { ...received, [key]: read };
    }
    return received;
  }

  private convertItems(items: unknown[], { path }: Findings, convert: (item: unknown) => unknown): unknown[] {
    const depth = path.push(0) - 1;
    const converted = items.map((item, index) => ((path[depth] = index), convert(item)));
    path.pop();
    return converted;
  }

  private instantiate(source: JsonObject, target: Class, findings: Findings): object {
    const plan = this.plans.get(target) ?? cached(this.plans, target, () => planClass(this.input, target));
    const instance: JsonObject = target === Untyped ? {} : new (target as unknown as new () => JsonObject)();
    for (const key in source) {
      let step = plan.steps.get(key);
      if (step === undefined) step = stepFor(this.input, target, plan.exposure, key);
      if (step === null) continue;
      const sent = source[key];
      const isAsSent =
        typeof sent !== 'object' &&
        sent !== undefined &&
        !step.type &&
        !step.choosing &&
        !step.textAs &&
        !step.apply;
      if (isAsSent) instance[step.property] = sent;
      else this.assign(instance, step, source, key, sent, findings);
    }
    if (!plan.exposure.filters) return instance;
    for (const key of plan.exposure.always) {
      const step = plan.steps.get(key);
      if (step && !Object.hasOwn(source, key)) this.assign(instance, step, source, key, undefined, findings);
    }
    return instance;
  }

  private assign(
    instance: JsonObject,
    step: Step,
    source: JsonObject,
    key: string,
    sent: unknown,
    findings: Findings,
  ): void {
    const { options } = this.input.transformer;
    let value = step.textAs ? readText(step.textAs, sent) : sent;
    if (value === undefined && options.exposeDefaultValues) {
      value = instance[step.property];
    } else {
      if (typeof value === 'object' || step.type !== undefined || step.choosing) {
        findings.path.push(key);
        value = this.convertField(value, step, instance, source, findings);
        findings.path.pop();
      }
      try {
        if (step.apply) value = step.apply(value, source);
      } catch (error) {
        const fault = isMisreading(error) ? callersFault(step.shape, sent) : undefined;
        if (!fault) throw error;
        findings.addAt(key, fault);
      }
      // A transform that only decodes text leaves a plain object, which has no rules.
      if (step.nestedAs && isDeepStrictEqual(value, sent)) {
        findings.path.push(key);
        value = this.convert(value, step.nestedAs, findings);
        findings.path.pop();
      }
    }
    if (value !== undefined || options.exposeUnsetFields) instance[step.property] = value;
  }

  private convertField(
    value: unknown,
    step: Step,
    instance: object,
    source: object,
    findings: Findings,
  ): unknown {
    const { choosing, collection } = step;
    const type =
      choosing?.typeFunction?.({ newObject: instance, object: source, property: step.property }) ?? step.type;
    if (collection === Map && isRecord(value)) {
      return new Map(Object.entries(value).map(([key, item]) => [key, this.convert(item, type, findings)]));
    }
    const discriminator = discriminatorOf(choosing);
    const convertVariant = (item: unknown): unknown => {
      if (!discriminator || !isRecord(item)) return this.convert(item, type, findings);
      const { [discriminator.property]: tag, ...untagged } = item;
      const variant = discriminator.subTypes.find(({ name }) => name === tag)?.value;
      if (variant)
        return this.convert(
          choosing?.options?.keepDiscriminatorProperty ? item : untagged,
          variant,
          findings,
        );
      // Judged as the base class, the fields of the variant that was meant would be called unknown.
      findings.addAt(
        discriminator.property,
        `must be ${oneOf(discriminator.subTypes.map(({ name }) => name))}`,
      );
      return {};
    };
    if (!Array.isArray(value)) return convertVariant(value);
    const items = this.convertItems(value, findings, convertVariant);
    return collection === Set ? new Set(items) : items;
  }
}
