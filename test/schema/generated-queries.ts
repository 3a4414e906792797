import { Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import fc from 'fast-check';

const words = fc.constantFrom('a', 'abc', '5', 'true', 'é😀', 'a b&c');
const integers = fc.integer({ min: -2, max: 12 });
const leaves = fc.oneof(words, integers, fc.boolean(), fc.constantFrom(null, '', 'a,b', 1.5));
const records = (values: fc.Arbitrary<unknown>) =>
  fc.dictionary(fc.constantFrom('id', 'on', 'of'), values, { noNullPrototype: true });
const objects = records(fc.oneof(leaves, records(leaves), fc.array(leaves, { maxLength: 2 })));
const lists = fc.array(fc.oneof(leaves, objects), { maxLength: 3 });
const several = (items: fc.Arbitrary<unknown>) => fc.array(items, { minLength: 2, maxLength: 3 });

const by = (transform: (value: any) => unknown) =>
  Transform(({ value }) => (value === undefined ? value : transform(value)));
const ifText = (value: any) => (typeof value === 'string' ? JSON.parse(value) : value);
function orNothing(value: any) {
  try {
    return JSON.parse(value);
  } catch {
    return undefined;
  }
}

const asIs = (value: any) => value;
const joined = (list: unknown[]) => list.join(',');

/** Each field: its reflected type, its decorators, its values, and how a REST client writes one in a query. */
const FIELDS: Record<
  string,
  [unknown, () => PropertyDecorator[], fc.Arbitrary<unknown>, (value: any) => unknown]
> = {
  text: [String, () => [v.MaxLength(3)], words, String],
  count: [Number, () => [Type(() => Number), v.IsInt(), v.Min(0)], integers, String],
  parsed: [Number, () => [by(parseInt), v.Max(10)], integers, String],
  date: [Date, () => [Type(() => Date), v.IsDate()], fc.constant('2026-03-04T10:00:00.000Z'), String],
  flag: [Object, () => [by((value) => value === 'true'), v.IsBoolean()], fc.boolean(), String],
  repeated: [Array, () => [v.MaxLength(3, { each: true })], several(words), asIs],
  wrapped: [Array, () => [by((value) => [value].flat()), v.IsString({ each: true })], several(words), asIs],
  split: [Array, () => [by((value) => value.split(',')), v.IsString({ each: true })], several(words), joined],
  ids: [
    Array,
    () => [by((value) => value.split(',').map(Number)), v.Min(0, { each: true })],
    several(integers),
    joined,
  ],
  jsonObject: [Object, () => [by(JSON.parse), v.IsObject()], objects, JSON.stringify],
  jsonList: [Array, () => [by(JSON.parse), v.ArrayMaxSize(2)], lists, JSON.stringify],
  jsonUnchecked: [Object, () => [by(JSON.parse), v.Allow()], fc.oneof(objects, lists), JSON.stringify],
  jsonIfText: [Object, () => [by(ifText), v.IsObject()], objects, JSON.stringify],
  jsonOrNothing: [Array, () => [by(orNothing), v.Allow()], lists, JSON.stringify],
};

function queryDto(names: string[]) {
  class Dto {}
  for (const name of names) {
    const [type, decorators] = FIELDS[name];
    Reflect.defineMetadata('design:type', type, Dto.prototype, name);
    for (const decorate of [...decorators(), v.IsOptional({ always: true })]) decorate(Dto.prototype, name);
  }
  return Dto;
}

/** A query DTO, with arguments for it and the parsed query in which REST carries the same data. */
export const queryCases = fc.subarray(Object.keys(FIELDS), { minLength: 1, maxLength: 4 }).chain((names) =>
  fc.record({
    Dto: fc.constant(queryDto(names)),
    inputs: fc.array(
      fc
        .record(Object.fromEntries(names.map((name) => [name, FIELDS[name][2]])), { requiredKeys: [] })
        .map((args) => ({
          args,
          query: Object.fromEntries(
            Object.entries(args).map(([name, value]) => [name, FIELDS[name][3](value)]),
          ),
        })),
      { minLength: 6, maxLength: 6 },
    ),
  }),
);
