import { BadRequestException } from '@nestjs/common';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import fc from 'fast-check';

enum Colour {
  Red = 'red',
  Blue = 'blue',
}
const words = fc.constantFrom('', 'a', 'abc', ' ab ', 'abcdefgh', 'a@example.com', 'red', 'é😀');
const integers = fc.integer({ min: -2, max: 12 });
const isEven = { validate: (value: any) => value % 2 === 0, defaultMessage: () => '$property must be even' };
const isLateEven = { validate: async (value: any) => value % 2 === 0 };
const trim = ({ value }: any) => (typeof value === 'string' ? value.trim() : value);

type Decorators = (options: v.ValidationOptions) => PropertyDecorator[];

/** Each scalar field: its reflected type, its decorators, and values of its type, of which some break its rules. */
const SCALARS: Record<string, [unknown, Decorators, fc.Arbitrary<unknown>]> = {
  text: [String, (o) => [v.IsString(o)], words],
  short: [String, (o) => [v.IsNotEmpty(o), v.MaxLength(5, o)], words],
  email: [String, (o) => [v.IsEmail(undefined, o)], words],
  trimmed: [String, (o) => [Transform(trim), v.Matches(/^\s*\w*\s*$/, o)], words],
  count: [Number, (o) => [v.IsInt(o), v.Min(0, o), v.Max(10, o)], integers],
  typedCount: [Number, (o) => [Type(() => Number), v.IsPositive(o)], integers],
  price: [Number, (o) => [v.IsNumber({ maxDecimalPlaces: 1 }, o)], fc.constantFrom(1, 1.5, 2.5, 1.25)],
  even: [Number, (o) => [v.ValidateBy({ name: 'even', validator: isEven }, o)], integers],
  lateEven: [Number, (o) => [v.IsInt(o), v.ValidateBy({ name: 'late', validator: isLateEven }, o)], integers],
  flag: [Boolean, (o) => [v.IsBoolean(o)], fc.boolean()],
  colour: [String, (o) => [v.IsEnum(Colour, o)], fc.constantFrom('red', 'blue')],
  date: [Date, (o) => [Type(() => Date), v.IsDate(o)], fc.constantFrom('2026-03-04T10:00:00.000Z')],
  defined: [String, (o) => [v.IsDefined(o)], words],
  bag: [Object, (o) => [v.IsObject(o)], fc.constantFrom({}, { a: [1, { b: null }] })],
  anything: [Object, () => [v.Allow()], fc.constantFrom(1, 'a', { a: 1 })],
};

export interface FieldSpec {
  kind: string | ClassSpec | [ClassSpec, ClassSpec];
  many: boolean;
  presence: 'required' | 'optional' | 'conditional' | 'default';
  exposure: 'none' | 'exposed' | 'renamed' | 'excluded' | 'hidden';
  group: string | undefined;
  inherited: boolean;
}
export interface ClassSpec {
  fields: FieldSpec[];
}

const often = <T>(usual: T, ...others: T[]): fc.Arbitrary<T> =>
  fc.constantFrom(usual, usual, usual, ...others);

/** Under implicit conversion, class-transformer turns the objects of a list without `@Type` into empty arrays. */
const withoutUntypedLists = (field: FieldSpec): FieldSpec =>
  field.kind === 'bag' || field.kind === 'anything' ? { ...field, many: false } : field;

export function classSpecs(depth = 2): fc.Arbitrary<ClassSpec> {
  const scalar = { weight: 6, arbitrary: fc.constantFrom(...Object.keys(SCALARS)) };
  const nested = depth > 0 && classSpecs(depth - 1);
  const field = fc.record({
    kind: nested ? fc.oneof(scalar, nested, fc.tuple(nested, nested)) : scalar.arbitrary,
    many: often(false, true),
    presence: fc.constantFrom('required', 'optional', 'optional', 'conditional', 'default'),
    exposure: often<FieldSpec['exposure']>(
      'none',
      'none',
      'none',
      'exposed',
      'renamed',
      'renamed',
      'excluded',
      'hidden',
    ),
    group: often<string | undefined>(undefined, undefined, 'a', 'b'),
    inherited: often(false, true),
  });
  return fc.record({ fields: fc.array(field.map(withoutUntypedLists), { minLength: 1, maxLength: 4 }) });
}

const TAGS = ['left', 'right'];
const classes = new WeakMap<ClassSpec, any>();
export const wireName = (field: FieldSpec, index: number): string =>
  field.exposure === 'renamed' ? `wire_${index}` : `f${index}`;

function decoratorsOf(field: FieldSpec, index: number): PropertyDecorator[] {
  const { kind, many, presence, exposure, group } = field;
  const options = { each: many, ...(group && { groups: [group] }) };
  const decorators = many ? [v.IsArray({ ...options, each: false })] : [];
  if (typeof kind === 'string') decorators.push(...SCALARS[kind][1](options));
  else {
    const subTypes = [kind].flat().map((spec, at) => ({ name: TAGS[at], value: classOf(spec) }));
    const discriminator = Array.isArray(kind) ? { property: 'tag', subTypes } : undefined;
    decorators.push(v.IsDefined({ ...options, each: false }), v.ValidateNested(options));
    decorators.push(Type(() => subTypes[0].value, { discriminator }));
  }
  if (presence === 'optional') decorators.push(v.IsOptional({ always: true }));
  if (presence === 'conditional')
    decorators.push(v.ValidateIf((object) => object.f0 === 'a', { always: true }));
  if (exposure === 'exposed' || exposure === 'renamed')
    decorators.push(Expose({ name: wireName(field, index) }));
  if (exposure === 'excluded') decorators.push(Exclude(), v.IsOptional({ always: true }));
  if (exposure === 'hidden') decorators.push(Exclude({ toPlainOnly: true }));
  return decorators;
}

export function classOf(spec: ClassSpec): any {
  if (classes.has(spec)) return classes.get(spec);
  const defaults = spec.fields.flatMap(({ kind, many, presence }, index) =>
    presence === 'default' && typeof kind === 'string' && kind !== 'anything'
      ? [[`f${index}`, many ? [] : fc.sample(SCALARS[kind][2], { seed: 1, numRuns: 1 })[0]]]
      : [],
  );
  class Base {}
  class Dto extends Base {
    constructor() {
      super();
      Object.assign(this, JSON.parse(JSON.stringify(Object.fromEntries(defaults))));
    }
  }
  spec.fields.forEach((field, index) => {
    const { prototype } = field.inherited ? Base : Dto;
    const single = typeof field.kind === 'string' ? SCALARS[field.kind][0] : Object;
    Reflect.defineMetadata('design:type', field.many ? Array : single, prototype, `f${index}`);
    for (const decorate of decoratorsOf(field, index)) decorate(prototype, `f${index}`);
  });
  classes.set(spec, Dto);
  return Dto;
}

const junk = fc.constantFrom<unknown>(
  null,
  '',
  '5',
  'x',
  'true',
  7,
  0.5,
  true,
  [],
  ['a'],
  [null],
  {},
  { z: 1 },
);

const junkForLists = junk.filter((value) => !JSON.stringify(value).startsWith('{'));

/** Inputs for a class. Clean ones have only declared fields, each of its declared type. */
export function inputsFor(spec: ClassSpec, clean: boolean): fc.Arbitrary<any> {
  const entries = spec.fields.flatMap((field, index) => {
    const { kind, many, presence, exposure } = field;
    if (clean && exposure === 'excluded') return [];
    const variants = (specs: ClassSpec[]) =>
      fc.oneof(
        ...specs.map((one, at) => inputsFor(one, clean).map((input) => ({ tag: TAGS[at], ...input }))),
      );
    const one =
      typeof kind === 'string'
        ? SCALARS[kind][2]
        : Array.isArray(kind)
          ? variants(kind)
          : inputsFor(kind, clean);
    const typed = many ? fc.array(one, { maxLength: 2 }) : one;
    const absent = { weight: presence === 'required' ? 1 : 6, arbitrary: fc.constant(undefined) };
    return [
      [
        wireName(field, index),
        fc.oneof({ weight: 12, arbitrary: typed }, absent, {
          weight: clean ? 0 : 3,
          arbitrary: many ? junkForLists : junk,
        }),
      ],
    ];
  });
  if (!clean) entries.push(['stray', often<unknown>(undefined, undefined, undefined, 1)]);
  return fc.record(Object.fromEntries(entries)).map((input) => JSON.parse(JSON.stringify(input)));
}

export const pipeOptions = fc.record(
  {
    transform: fc.boolean(),
    whitelist: fc.boolean(),
    forbidNonWhitelisted: often(false, true),
    forbidUnknownValues: often(false, true),
    skipMissingProperties: often(false, true),
    skipNullProperties: often(false, true),
    skipUndefinedProperties: often(false, true),
    stopAtFirstError: fc.boolean(),
    groups: often<string[] | undefined>(undefined, ['a'], ['a', 'b']),
    always: fc.boolean(),
    strictGroups: often(false, true),
    disableErrorMessages: fc.boolean(),
    dismissDefaultMessages: fc.boolean(),
    enableDebugMessages: fc.constant(false),
    validateCustomDecorators: fc.boolean(),
    validationError: fc.record({ target: fc.boolean(), value: fc.boolean() }),
    errorHttpStatusCode: fc.constantFrom(400, 422),
    errorFormat: fc.constantFrom('list', 'grouped'),
    exceptionFactory: fc.constant(() => new BadRequestException('No.')),
    transformOptions: fc.record(
      {
        enableImplicitConversion: fc.boolean(),
        exposeDefaultValues: fc.boolean(),
        exposeUnsetFields: fc.boolean(),
        excludeExtraneousValues: often(false, false, true),
        ignoreDecorators: often(false, false, true),
        excludePrefixes: often<string[]>([], [], ['f2']),
        strategy: often('exposeAll', 'exposeAll', 'excludeAll'),
        enableCircularCheck: fc.boolean(),
        groups: often<string[]>([], ['a']),
        version: fc.constantFrom(1, 2),
      },
      { requiredKeys: [], noNullPrototype: true },
    ),
  },
  { requiredKeys: [], noNullPrototype: true },
);
