import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import Decimal from 'decimal.js';
import mongoose from 'mongoose';
import { outputOf, shaped } from './plans.js';

class Owner {
  @Expose({ name: 'full_name' }) @v.IsString() fullName: string;
  @Exclude() pin: string;
  @Exclude({ toClassOnly: true }) joined?: string;
  @Expose({ groups: ['admin'] }) salary?: number;
  @Expose() get initial(): string {
    return this.fullName[0];
  }
}
class Car {
  @v.IsInt() @v.Min(1) id: number;
  @ApiProperty({ enum: ['new', 'used'] }) state: string;
  @ApiPropertyOptional() sold?: Date;
  @v.IsOptional() @v.ValidateNested() @Type(() => Owner) owner?: Owner;
}
const make = <T extends object>(type: new () => T, fields: object): T => Object.assign(new type(), fields);
const owner = () => make(Owner, { fullName: 'Ab', pin: '1', joined: 'May', salary: 9 });

describe('a result with no declared output', () => {
  it.each<[unknown, string, string]>([
    [undefined, 'nothing', ''],
    [null, 'scalar', 'null'],
    ['a', 'scalar', '"a"'],
    [2n ** 70n, 'scalar', '"1180591620717411303424"'],
    [new Date(0), 'scalar', '"1970-01-01T00:00:00.000Z"'],
    [[1, undefined, NaN, () => 1], 'object', '{"items":[1,null,null,null]}'],
    [
      { a: new Decimal('1.10'), b: new Map(), c: Object('x'), d() {} },
      'object',
      '{"a":"1.1","b":{},"c":"x"}',
    ],
    [JSON.parse('{"__proto__":{"a":1},"constructor":1}'), 'object', '{"__proto__":{"a":1},"constructor":1}'],
  ])('follows JSON.stringify: %#', (value, kind, json) => {
    expect(outputOf(undefined).shape(value)).toEqual({ ok: true, value: { kind, json } });
  });

  it('gives the entries of a Map or a Set', () => {
    const value = {
      byName: new Map<string, unknown>([
        ['apiKey', 'k'],
        ['owner', owner()],
      ]),
      byId: new Map([[1, new Set(['a'])]]),
      pairs: new Map([[{ x: 1 }, 2]]),
    };
    expect(shaped(undefined, value)).toEqual({
      byName: { apiKey: '[redacted]', owner: { fullName: 'Ab', joined: 'May' } },
      byId: { 1: ['a'] },
      pairs: [[{ x: 1 }, 2]],
    });
    expect(shaped(undefined, new Set([1]))).toEqual({ items: [1] });
  });

  it('is masked by a @Transform that is for output only, and by no other', () => {
    class Card {
      @Transform(({ value }) => `*${value.slice(-2)}`, { toPlainOnly: true }) number = '4242';
      @Transform(({ value }) => value.split(',')) tags = ['a'];
    }
    expect(shaped(undefined, new Card())).toEqual({ number: '*42', tags: ['a'] });
  });

  it('throws on a circular value, but not on a repeated one', () => {
    const shared = { a: 1 };
    const loop: any = { list: [] };
    loop.list.push({ toJSON: () => ({ loop }) });
    expect(shaped(undefined, [shared, shared]).items).toHaveLength(2);
    expect(() => shaped(undefined, loop)).toThrow(/circular/);
  });

  it('leaves out excluded fields at every depth, and leaves the value alone', () => {
    const value = { rows: [{ owner: Object.freeze(owner()) }] };
    expect(shaped(undefined, value)).toEqual({ rows: [{ owner: { fullName: 'Ab', joined: 'May' } }] });
    expect(shaped(undefined, owner(), { serializeOptions: { groups: ['admin'] } }).salary).toBe(9);
  });

  it('keeps only what a class marked @Exclude() exposes', () => {
    @Exclude()
    class Closed {
      @Expose() id = 1;
      internal = 2;
    }
    expect(shaped(undefined, new Closed())).toEqual({ id: 1 });
  });

  it("holds what toJSON gives to its class's exclusions", () => {
    class Spread extends Owner {
      toJSON() {
        return Object.assign({ extra: 1 }, this);
      }
    }
    expect(shaped(undefined, make(Spread, { fullName: 'Ab', pin: '1' }))).toEqual({
      fullName: 'Ab',
      extra: 1,
    });
  });

  it("respects a Mongoose document's toJSON", () => {
    const toJSON = { transform: (_: unknown, { hash: _hash, ...rest }: any) => rest };
    const Account = mongoose.model(
      'Account',
      new mongoose.Schema({ name: String, hash: String }, { toJSON }),
    );
    const account = new Account({ name: 'a', hash: 'h' });
    expect(shaped(undefined, account)).toEqual({ name: 'a', _id: account.id });
  });
});

describe('a declared output', () => {
  const car = { id: 0, state: 'scrapped', sold: new Date(0), cost: 5 };

  it('promises types, and no limits on values', () => {
    expect(outputOf(Car).schema).toMatchObject({ required: ['id', 'state'] });
    expect(outputOf(Car).schema?.properties.id).toEqual({ type: 'integer' });
    expect(shaped([Car], [car])).toEqual({
      items: [{ id: 0, state: 'scrapped', sold: '1970-01-01T00:00:00.000Z' }],
    });
  });

  it('gives the same for an instance as for what the serializer made of it', () => {
    const expected = { full_name: 'Ab', joined: 'May', initial: 'A' };
    expect(shaped(Owner, owner())).toEqual(expected);
    expect(shaped(Owner, instanceToPlain(owner()))).toEqual(expected);
  });

  it('drops excluded and undeclared fields from plain objects, at every depth', () => {
    expect(shaped(Car, { ...car, owner: { fullName: 'Ab', pin: '1', salary: 9, x: 1 } }).owner).toEqual({
      full_name: 'Ab',
    });
  });

  it('accepts a field whether or not its transform has run', () => {
    class Stamped {
      @Transform(({ value }) => value.getTime()) @v.IsDate() at: Date = new Date(5);
    }
    expect(shaped(Stamped, instanceToPlain(new Stamped()))).toEqual({ at: 5 });
    expect(shaped(Stamped, new Stamped())).toEqual({ at: '1970-01-01T00:00:00.005Z' });
  });

  it.each<[any, unknown, string]>([
    [Car, { id: 'hunter2' }, 'id must be an integer; state is missing'],
    [[Car], [car, { ...car, state: null }], '[1].state must be a string'],
    [Car, null, 'the value must be an object'],
    [Car, undefined, 'the value must be an object'],
    [Car, [car], 'the value must be an object'],
    [[Car], car, 'the value must be an array'],
    [
      { type: 'object', properties: { a: {} } },
      { data: { a: 1 } },
      'the value has none of the declared fields',
    ],
    [
      { type: 'object', additionalProperties: { type: 'number' } },
      { 'someone@example.com': 'x' },
      '["*"] must be a number',
    ],
  ])('refuses what does not fit, quoting nothing of it: %#', (declared, value, message) => {
    expect(shaped(declared, value)).toBe(message);
  });

  it('projects each variant of a union, tagged or not', () => {
    class Cat {
      @v.IsInt() lives: number;
    }
    class Dog {
      @v.IsString() breed: string;
      @v.IsOptional() @Type(() => Home) home?: object;
    }
    const subTypes = [
      { name: 'cat', value: Cat },
      { name: 'dog', value: Dog },
    ];
    class Home {
      @Type(() => Object, { discriminator: { property: 'kind', subTypes } }) pets: object[];
    }
    const pets = [
      { kind: 'cat', lives: 9, breed: 'x' },
      make(Dog, { breed: 'pug', lives: 1, home: { pets: [], x: 1 } }),
    ];
    expect(shaped(Home, { pets })).toEqual({
      pets: [
        { kind: 'cat', lives: 9 },
        { breed: 'pug', home: { pets: [] } },
      ],
    });
  });

  it.each([
    [class Empty {}, /Empty has no fields/],
    [String, /an object or a list/],
  ])('fails the boot for %p', (declared, message) => {
    expect(() => outputOf(declared)).toThrow(message);
  });
});

describe('an inferred output', () => {
  const inferred = { inferred: true };

  it.each([class Empty {}, Object, Promise, String, Array, [Object]])(
    'advertises nothing for %p',
    (declared) => {
      expect(outputOf(declared, inferred).schema).toBeUndefined();
    },
  );

  it('promises the types of the fields that are there, and drops none', () => {
    const { properties, required } = outputOf(Car, inferred).schema!;
    expect([Object.keys(properties), required]).toEqual([['id', 'state', 'sold', 'owner'], undefined]);
    expect(properties.id).toEqual({ type: ['integer', 'null'] });
    for (const value of [{ id: null, extra: 1, owner: { x: 1 } }, { data: { id: 1 } }]) {
      expect(shaped(Car, value, inferred)).toEqual(value);
      expect(shaped([Car], [value], inferred)).toEqual({ items: [value] });
      expect(shaped(Car, [value], inferred)).toEqual({ items: [value] });
    }
  });

  it.each([[null], [{ id: '1' }], [[1]]])('sends %j whole under _result', (value) => {
    expect(shaped(Car, value, inferred)).toEqual({ _result: value });
  });

  it('allows _result beside a list, and in a map of numbers', () => {
    const page = { data: [{ id: 1 }], total: 1 };
    expect(shaped([Car], page, inferred)).toEqual({ _result: page });
    const numbers = { type: 'object', additionalProperties: { type: 'number' } };
    expect(shaped(numbers, { a: 'x' }, inferred)).toEqual({ _result: { a: 'x' } });
    expect(shaped(numbers, [{ a: 1 }], inferred)).toEqual({ _result: [{ a: 1 }] });
  });

  it('excludes and redacts under _result too', () => {
    expect(shaped([Owner], { fullName: 'Ab', joined: 'May', pin: '1', password: 'x' }, inferred)).toEqual({
      _result: { fullName: 'Ab', joined: 'May', password: '[redacted]' },
    });
  });

  it("holds a plain object in an instance to all that its @Type's class hides", () => {
    @Exclude()
    class Author {
      @Expose() name: string;
      @Expose({ groups: ['admin'] }) salary: number;
    }
    class Post {
      @Type(() => Author) authors: Author[];
    }
    const post = make(Post, { authors: [{ name: 'A', salary: 9, hash: 'x' }] });
    expect(instanceToPlain(post)).toEqual({ authors: [{ name: 'A' }] });
    for (const type of [Post, undefined]) expect(shaped(type, post, inferred)).toEqual(instanceToPlain(post));
    expect(post.authors[0].salary).toBe(9);
  });

  it('still leaves out what the class excludes', () => {
    expect(shaped(Car, { owner: { pin: '1', x: 1 } }, inferred)).toEqual({ owner: { x: 1 } });
  });
});

describe('secrets', () => {
  it('are plain strings in the schema, and redacted under either name', () => {
    class Grant {
      @v.IsIn(['a', 'b']) @v.IsUUID() token: string;
      @Expose({ name: 'pw' }) @v.IsString() password: string;
    }
    expect(outputOf(Grant).schema?.properties.token).toEqual({ type: 'string' });
    expect(shaped(Grant, { token: 'a-1', pw: 'x' })).toEqual({ token: '[redacted]', pw: '[redacted]' });
  });

  it('fit the advertised schema as the mark, whatever their declared type', () => {
    class Login {
      @v.IsIn(['ldap', 'local']) realm: string;
      @v.IsInt() code: number;
    }
    class Card {
      @v.IsInt() pin: number;
      @v.IsInt({ each: true }) backupCodes: number[];
      @Expose({ name: 'digits' }) @v.IsInt() otp: number;
      @Type(() => Login) credentials: Login;
      @Type(() => Login) last: Login;
    }
    const login = { realm: 'ldap', code: 7 };
    const card = make(Card, { pin: 1, backupCodes: [2], otp: 3, credentials: login, last: login });
    expect(shaped(Card, card)).toEqual({
      pin: '[redacted]',
      backupCodes: ['[redacted]'],
      digits: '[redacted]',
      credentials: { realm: '[redacted]', code: '[redacted]' },
      last: login,
    });
    const numbers = { type: 'object', additionalProperties: { type: 'number' } };
    expect(shaped(numbers, { pin: 1234, age: 5 })).toEqual({ age: 5 });
  });
});

describe('what a toJSON gives', () => {
  it.each<[string, object]>([
    ['has no prototype', Object.create(null)],
    ['has a field named constructor', { constructor: 'Lotus' }],
  ])('keeps the exclusions of its class when it %s', (_, base) => {
    class Team {
      name = 'a';
      @Exclude() pin = '1';
      toJSON() {
        return Object.assign(base, this);
      }
    }
    const json = shaped(undefined, new Team());
    expect(json.name).toBe('a');
    expect(json).not.toHaveProperty('pin');
  });
});

describe('a class that cannot be read', () => {
  it('fails a declared output, also after it was passed over as a found type', () => {
    class Opaque {
      static '~standard' = { version: 1, vendor: 'other' };
    }
    class Parent {
      @Type(() => Child) child: object;
      @Type(() => Opaque) opaque: object;
    }
    class Child {
      @Type(() => Parent) parent: object;
    }
    expect(outputOf(Parent, { inferred: true }).schema).toBeUndefined();
    expect(() => outputOf(Child)).toThrow('cannot give its JSON Schema');
  });
});
