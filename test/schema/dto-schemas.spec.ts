import * as mappedTypes from '@nestjs/mapped-types';
import * as swagger from '@nestjs/swagger';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Exclude, Expose, Type } from 'class-transformer';
import * as v from 'class-validator';
import { accepts, pipeOf, planOf, schemaOf, send } from './plans.js';

/** A class whose one field, `x`, has these decorators and this reflected type. */
function dto(designType: unknown, ...decorators: PropertyDecorator[]) {
  class Dto {}
  Reflect.defineMetadata('design:type', designType, Dto.prototype, 'x');
  for (const decorate of decorators.toReversed()) decorate(Dto.prototype, 'x');
  return Dto;
}
enum Level {
  Low = 1,
  High = 2,
}
class Tag {
  @v.IsString() label: string;
}
const tagSchema = {
  type: 'object',
  properties: { label: { type: 'string' } },
  required: ['label'],
  additionalProperties: false,
};

describe('a decorator', () => {
  it.each<[unknown, PropertyDecorator[], object]>([
    [
      String,
      [v.Length(2, 5), v.MinLength(3), v.IsNotEmpty()],
      { type: 'string', minLength: 3, maxLength: 5 },
    ],
    [Number, [v.IsInt(), v.Min(1), v.Max(9), v.IsNotEmpty()], { type: 'integer', minimum: 1, maximum: 9 }],
    [Object, [v.IsPositive(), v.IsDivisibleBy(5)], { type: 'number', exclusiveMinimum: 0, multipleOf: 5 }],
    [Number, [v.IsEnum(Level)], { type: 'integer', enum: [1, 2] }],
    [Object, [v.IsIn(['a', 1.5])], { type: ['string', 'number'], enum: ['a', 1.5] }],
    [String, [v.IsNotIn(['root']), v.IsString()], { type: 'string', not: { enum: ['root'] } }],
    [String, [v.IsEmail()], { type: 'string', format: 'email' }],
    [String, [v.IsUUID('4')], { type: 'string', format: 'uuid', description: 'UUID version 4' }],
    [String, [v.Matches(/^a\d+$/)], { type: 'string', pattern: '^a\\d+$' }],
    [String, [v.Matches(/^a$/i)], { type: 'string', description: 'Must match /^a$/i regular expression' }],
    [
      String,
      [v.IsIBAN(), ApiProperty({ description: 'To pay' })],
      { type: 'string', description: 'To pay. Must be an IBAN.' },
    ],
    [Date, [v.IsDateString()], { type: 'string', description: 'Must be a valid ISO 8601 date string' }],
    [Number, [ApiProperty({ minimum: 1 }), v.IsPositive()], { type: 'number', exclusiveMinimum: 0 }],
    [Date, [v.IsDate()], { type: 'string', format: 'date-time' }],
    [Object, [v.IsString({ each: true })], { type: 'array', items: { type: 'string' } }],
    [
      Array,
      [v.ArrayNotEmpty(), v.ArrayUnique(), v.Max(3, { each: true })],
      { type: 'array', minItems: 1, uniqueItems: true, items: { type: 'number', maximum: 3 } },
    ],
    [Array, [v.IsArray()], { type: 'array', items: {} }],
    [Object, [v.IsObject()], { type: 'object', properties: {} }],
    [Tag, [v.ValidateNested({ each: true }), Type(() => Tag)], tagSchema],
    [Array, [v.ValidateNested(), Type(() => Tag)], { type: 'array', items: tagSchema }],
    [
      Map,
      [v.ValidateNested({ each: true }), Type(() => Tag)],
      { type: 'object', properties: {}, additionalProperties: tagSchema },
    ],
    [String, [v.IsOptional(), v.IsIn(['a'])], { type: ['string', 'null'], enum: ['a', null] }],
    [String, [v.ValidateIf((_, value) => value !== null), v.IsString()], { type: ['string', 'null'] }],
    [Array, [ApiProperty({ type: () => [Tag] }), v.ValidateNested()], { type: 'array', items: tagSchema }],
    [Tag, [Type(() => Tag), v.IsObject()], { anyOf: [tagSchema, {}] }],
    [
      Array,
      [ApiProperty({ enum: Level, isArray: true })],
      { type: 'array', items: { type: 'integer', enum: [1, 2] } },
    ],
    [
      Number,
      [ApiProperty({ minimum: 0, exclusiveMinimum: true, example: 3 })],
      { type: 'number', exclusiveMinimum: 0, examples: [3] },
    ],
    [
      Object,
      [ApiProperty({ oneOf: [{ type: 'string' }, { type: 'number' }] })],
      { anyOf: [{ type: 'string' }, { type: 'number' }] },
    ],
    [String, [ApiProperty({ type: Number, maximum: 1 }), v.IsString()], { type: 'string' }],
    [
      String,
      [ApiProperty({ 'x-mcp-header': 'Region' } as object), v.IsOptional()],
      { type: 'string', 'x-mcp-header': 'Region' },
    ],
  ])('gives its keywords: %#', (designType, decorators, schema) => {
    expect(schemaOf(dto(designType, ...decorators)).properties.x).toStrictEqual(schema);
  });

  const parameters: Record<string, unknown[]> = {
    IsEnum: [Level],
    IsIn: [['a']],
    IsNotIn: [['a']],
    ArrayContains: [['a']],
    ArrayNotContains: [['a']],
    Matches: [/a/],
    IsInstance: [Tag],
    MinDate: [new Date(0)],
    MaxDate: [new Date(0)],
    IsHash: ['md5'],
    IsPostalCode: ['US'],
    IsPassportNumber: ['US'],
    IsIdentityCard: ['ES'],
    Contains: ['a'],
    NotContains: ['a'],
    Equals: ['a'],
    NotEquals: ['a'],
  };
  const takesNumber = /^(Min|Max|Length|ArrayM|IsDivisibleBy|IsByteLength)/;
  const names = Object.keys(v).filter((name) =>
    /^(Is[A-Z]|Array[A-Z]|M(in|ax|atches)|Length|(Not)?(Contains|Equals))/.test(name),
  );

  it.each(names.filter((name) => !/^Is(Optional|Defined|Instance)$/.test(name)))(
    '%s is advertised, in keywords or in words',
    (name) => {
      const decorator = (v as any)[name](...(parameters[name] ?? (takesNumber.test(name) ? [2] : [])));
      const { properties, required } = schemaOf(dto(Object, decorator));
      const { type, description, ...keywords } = properties.x;
      const isTypeCheck = /^Is(String|Int|Number|Boolean|Array)$/.test(name);
      expect(isTypeCheck ? type : (description ?? Object.keys(keywords)[0])).toBeDefined();
      expect(description ?? '').not.toMatch(/undefined|\$|\[object|^May be|^X /);
      expect(required !== undefined).toBe(!/^(IsEmpty|IsNotIn|NotEquals)$/.test(name));
    },
  );

  it("of the app's own is not taken for the library's rule of the same name", async () => {
    const validator = {
      validate: (value: unknown) => value !== 4,
      defaultMessage: () => '$property must be lucky',
    };
    const Dto = dto(Number, v.ValidateBy({ name: 'matches', constraints: ['other'], validator }));
    expect(schemaOf(Dto).properties.x).toEqual({ type: ['number', 'null'], description: 'Must be lucky' });
    expect(await send(Dto, { x: 4 })).toBe('x must be lucky');
  });
});

describe('a class', () => {
  class Base {
    @ApiProperty() @v.IsString() name: string;
    @ApiProperty() @v.IsString() code: string | number;
    @v.IsInt() limit: number = 20;
  }

  it('has the fields that it inherits, and its overrides', () => {
    class Derived extends Base {
      @v.IsInt() code: number = undefined as never;
    }
    expect(schemaOf(Derived)).toEqual({
      type: 'object',
      properties: {
        name: { type: 'string' },
        code: { type: 'integer' },
        limit: { type: 'integer', default: 20 },
      },
      required: ['name', 'code'],
      additionalProperties: false,
    });
  });

  describe.each<[string, any]>([
    ['Swagger', swagger],
    ['mapped-types', mappedTypes],
  ])('mapped by %s', (_, mapper) => {
    it.each<[string, () => any, string[], string[] | undefined]>([
      ['PartialType', () => mapper.PartialType(Base), ['code', 'limit', 'name'], undefined],
      ['PickType', () => mapper.PickType(Base, ['name']), ['name'], ['name']],
      ['OmitType', () => mapper.OmitType(Base, ['name']), ['code', 'limit'], ['code']],
      [
        'IntersectionType',
        () => mapper.IntersectionType(mapper.PartialType(Base), Tag),
        ['code', 'label', 'limit', 'name'],
        ['label'],
      ],
    ])('%s reads as its validators behave', (_name, make, fields, required) => {
      const schema = schemaOf(class extends make() {});
      expect(Object.keys(schema.properties).sort()).toEqual(fields);
      expect(schema.required).toEqual(required);
    });

    it('keeps the limits, and refuses null, under skipNullProperties: false', () => {
      expect(schemaOf(mapper.PartialType(Tag, { skipNullProperties: false }))).toEqual({
        ...tagSchema,
        required: undefined,
      });
    });
  });

  it('with no fields has empty properties', () => {
    expect(schemaOf(class {}).properties).toEqual({});
  });

  it('advertises no default that differs between instances', () => {
    class Fresh {
      @v.IsString() id: string = crypto.randomUUID();
    }
    expect(schemaOf(Fresh)).toEqual({
      type: 'object',
      properties: { id: { type: 'string' } },
      additionalProperties: false,
    });
  });

  it('that contains itself is finite, and apart from another of its name', async () => {
    const tree = (rule: PropertyDecorator) => {
      class Node {
        @rule value: unknown;
        @v.IsOptional() @v.ValidateNested() @Type(() => Node) children?: Node[];
      }
      return Node;
    };
    const [Words, Numbers] = [tree(v.IsString()), tree(v.IsInt())];
    class Forest {
      @v.ValidateNested() @Type(() => Words) words: object;
      @v.ValidateNested() @Type(() => Numbers) numbers: object;
    }
    const schema = schemaOf(Forest);
    const forest = (leaf: unknown) => ({
      words: { value: 'a' },
      numbers: { value: 1, children: [{ value: leaf }] },
    });
    expect(Object.keys(schema.$defs)).toEqual(['Node', 'Node2']);
    expect([accepts(schema, forest(2)), accepts(schema, forest('b'))]).toEqual([true, false]);
    expect(await send(Forest, forest('b'))).toContain('numbers.children[0].value must be an integer');
    expect(schemaOf(Words)).toMatchObject({
      type: 'object',
      properties: { children: { items: { $ref: '#/$defs/Node' } } },
    });
  });

  it('takes the names on the wire, and nothing that is excluded', async () => {
    class Person {
      @Expose({ name: 'first_name' }) @v.IsString() firstName: string;
      @Expose({ name: 'page_size' }) @v.IsInt() pageSize: number = 20;
      @Exclude() @v.IsOptional() admin?: boolean;
    }
    expect(Object.keys(schemaOf(Person).properties)).toEqual(['first_name', 'page_size']);
    expect(await send(Person, { first_name: 'a' })).toEqual({ firstName: 'a', pageSize: 20 });
    expect(await send(Person, { first_name: 'a', admin: true })).toContain('admin is not a known field');
  });

  it('warns once of the fields that no caller could set', () => {
    class Inner {
      note: string;
    }
    class Loose {
      forgotten: string;
      @Exclude() meant: string;
      @ApiPropertyOptional() documented?: string;
      @v.ValidateNested() @Type(() => Inner) inner: Inner;
    }
    expect(planOf(Loose).warnings).toEqual([expect.stringContaining('set Loose.forgotten, Inner.note, for')]);
    expect(planOf(Inner).warnings).toEqual([expect.stringContaining('Inner.note')]);
    const whitelisted = planOf(Loose, { pipe: pipeOf({ whitelist: true }) });
    expect(whitelisted.warnings[0]).toContain('Loose.documented');
    expect(whitelisted.parameters[0].names).toEqual(['inner']);
  });
});

describe('rules that a schema cannot hold', () => {
  @v.ValidatorConstraint({ async: true })
  class Unused implements v.ValidatorConstraintInterface {
    validate = async (value: string) => {
      if (value === 'boom') throw new Error('database is down');
      return value !== 'taken';
    };
    defaultMessage() {
      return '$property must not be in use';
    }
  }
  class Delivery {
    @v.IsIn(['post', 'pickup']) kind: string;
    @v.ValidateIf((delivery) => delivery.kind === 'post') @v.MinLength(3) address?: string;
    @v.IsOptional() @v.Validate(Unused, { each: true }) codes?: string[];
    @v.IsUUID(undefined, { groups: ['update'] }) id?: string;
  }
  const create = { pipe: pipeOf({ transform: true, strictGroups: true }) };

  it.each([{}, { address: '' }, { address: null }, { address: 5 }])(
    'never make the schema refuse %j',
    async (rest) => {
      expect(await send(Delivery, { kind: 'pickup', ...rest }, create)).toBeInstanceOf(Delivery);
      expect(accepts(schemaOf(Delivery, create), { kind: 'pickup', ...rest })).toBe(true);
      expect(await send(Delivery, { kind: 'post', ...rest }, create)).toMatch(/^address /);
    },
  );

  it('are told to the model', () => {
    const { address, codes } = schemaOf(Delivery, create).properties;
    expect(address).toMatchObject({
      anyOf: [{ type: 'string', minLength: 3 }, {}],
      description: expect.stringContaining('some cases'),
    });
    expect(codes.items.description).toBe('Must not be in use');
  });

  it("follow the pipe's groups", async () => {
    const update = { pipe: pipeOf({ groups: ['update'] }) };
    expect(schemaOf(Delivery, update).required).toEqual(['id']);
    expect(await send(Delivery, { id: 'x', kind: 'any' }, update)).toBe('id must be a UUID');
  });

  it('are awaited only when they are asynchronous', async () => {
    const [part] = planOf(Delivery, create).parameters;
    expect(part.validate({ kind: 'pickup' })).toMatchObject({ ok: true });
    expect(await send(Delivery, { kind: 'pickup', codes: ['a', 'taken'] }, create)).toBe(
      'codes[1] must not be in use',
    );
    await expect(part.validate({ kind: 'pickup', codes: ['boom', 'boom'] })).rejects.toThrow(
      'database is down',
    );
  });
});
