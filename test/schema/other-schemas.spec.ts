import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { createZodDto } from 'nestjs-zod';
import * as valibot from 'valibot';
import { z } from 'zod';
import { McpTool } from 'nestjs-mcp-tools';
import { startApp } from '../support/app.js';
import { accepts, outputOf, planOf, schemaOf, send, shaped } from './plans.js';

const zodOrder = z.object({
  count: z.int().min(1),
  status: z.enum(['open', 'closed']).optional(),
  lines: z.array(z.object({ sku: z.string() })).optional(),
});
const orders: [string, unknown][] = [
  ['Zod', zodOrder],
  ['nestjs-zod', class extends createZodDto(zodOrder) {}],
  [
    'Valibot',
    toStandardJsonSchema(
      valibot.object({
        count: valibot.pipe(valibot.number(), valibot.integer(), valibot.minValue(1)),
        status: valibot.optional(valibot.picklist(['open', 'closed'])),
        lines: valibot.optional(valibot.array(valibot.object({ sku: valibot.string() }))),
      }),
    ),
  ],
  [
    'ArkType',
    type({
      count: 'number.integer >= 1',
      'status?': "'open' | 'closed'",
      'lines?': type({ sku: 'string' }).array(),
    }),
  ],
  [
    'JSON Schema',
    {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'object',
      properties: {
        count: { type: 'integer', minimum: 1 },
        status: { enum: ['open', 'closed'] },
        lines: { type: 'array', items: { $ref: '#/definitions/line' } },
      },
      required: ['count'],
      definitions: { line: { type: 'object', properties: { sku: { type: 'string' } }, required: ['sku'] } },
    },
  ],
];

describe.each(orders)('%s', (_, Order) => {
  it('gives a schema that every client loads', () => {
    const schema = schemaOf(Order);
    expect(schema).toMatchObject({
      type: 'object',
      required: ['count'],
      properties: { count: { type: 'integer', minimum: 1 } },
    });
    expect(JSON.stringify(schema)).not.toContain('$');
  });

  it.each(['arguments', 'query'] as const)('has its %s repaired', async (source) => {
    expect(await send(Order, { count: '5', status: 'Open', lines: null }, { source })).toEqual({
      count: 5,
      status: 'open',
    });
    expect(await send(Order, { count: 1, lines: '[{"sku":"01"}]' }, { source })).toEqual({
      count: 1,
      lines: [{ sku: '01' }],
    });
  });

  it('refuses by path', async () => {
    expect(await send(Order, { count: 0 })).toMatch(/^count.*1/);
    expect(await send(Order, { count: 1, lines: [{ sku: 'a' }, {}] })).toMatch(/^lines\[1\]\.sku/);
    expect(await send(Order, { count: 1, lines: [{ sku: 'a', skew: 1 }] })).toContain('did you mean sku?');
  });

  it('shapes a result by its types alone', () => {
    const order = { count: 0, status: 'older', lines: [{ sku: 'a', cost: 1 }], extra: 1 };
    expect(shaped([Order], [order])).toEqual({
      items: [{ count: 0, status: 'older', lines: [{ sku: 'a' }] }],
    });
    expect(shaped(Order, { count: 'x' })).toBe('count must be an integer');
  });
});

describe('a Standard Schema', () => {
  it.each<[string, unknown]>([
    ['z.date()', z.object({ at: z.date() })],
    ['z.coerce.date()', z.object({ at: z.coerce.date().nullable() })],
    ['Valibot', toStandardJsonSchema(valibot.object({ at: valibot.date() }))],
    ['ArkType', type({ at: 'Date' })],
  ])('takes and gives dates as ISO 8601: %s', async (_, Dated) => {
    expect(await send(Dated, { at: '2026-03-04T10:00:00Z' })).toEqual({
      at: new Date('2026-03-04T10:00:00Z'),
    });
    expect(await send(Dated, { at: '03/04/2026' })).toContain('ISO 8601');
    expect(shaped(Dated, { at: new Date(0) })).toEqual({ at: '1970-01-01T00:00:00.000Z' });
    expect(JSON.stringify(schemaOf(Dated))).not.toContain('$');
  });

  it('applies its defaults, transforms and asynchronous refinements', async () => {
    const Named = z.object({
      limit: z.number().default(20),
      name: z
        .string()
        .transform((name) => name.length)
        .refine(async (length) => length > 1, 'too short'),
    });
    expect(await send(Named, { name: 'ab', limit: null })).toEqual({ name: 2, limit: 20 });
    expect(await send(Named, { name: 'a' })).toBe('name: too short');
  });

  it('keeps the fields of an open object', async () => {
    const Open = z.looseObject({ counts: z.record(z.string(), z.int()) });
    expect(await send(Open, { counts: { a: '1' }, other: 1 })).toEqual({ counts: { a: 1 }, other: 1 });
    expect(shaped(Open, { counts: { a: 1 }, other: 1 })).toEqual({ counts: { a: 1 }, other: 1 });
  });

  it('may be a union at the root, which no client would load as one', async () => {
    const Payment = z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('card'), last4: z.int() }),
      z.object({ kind: z.literal('cash'), change: z.boolean().optional() }),
    ]);
    expect(schemaOf(Payment)).toMatchObject({ type: 'object', required: ['kind'] });
    expect(schemaOf(Payment).anyOf ?? schemaOf(Payment).oneOf).toBeUndefined();
    expect(await send(Payment, { kind: 'Card', last4: '12' })).toEqual({ kind: 'card', last4: 12 });
    expect(await send(Payment, { kind: 'cash', last4: 12 })).toContain('last4 is not a known field');
    expect(await send(Payment, { kind: 'gold' })).toContain('card, cash');
    expect(shaped(Payment, { kind: 'cash', last4: 12 })).toEqual({ kind: 'cash' });
  });

  it('leaves alone a value that one variant of a union takes as it is', async () => {
    const Mixed = z.object({
      id: z.union([z.string(), z.number()]),
      size: z.union([z.literal('all'), z.int()]),
      where: z.union([z.object({ a: z.int() }), z.object({ a: z.string(), b: z.int().optional() })]),
    });
    expect(await send(Mixed, { id: '5', size: '5', where: { a: '1' } })).toEqual({
      id: '5',
      size: 5,
      where: { a: '1' },
    });
  });

  it('may contain itself', async () => {
    const Tree = z.object({
      value: z.int(),
      get children() {
        return z.array(z.union([Tree, z.string()])).optional();
      },
    });
    const Json = z.object({ any: z.json() });
    expect(accepts(schemaOf(Tree), { value: 1, children: [{ value: 'x' }] })).toBe(false);
    expect(await send(Tree, { value: 1, children: [{ value: '2' }, 'a'] })).toEqual({
      value: 1,
      children: [{ value: 2 }, 'a'],
    });
    expect(shaped(Tree, { value: 1, children: [{ value: 2, x: 1 }] })).toEqual({
      value: 1,
      children: [{ value: 2 }],
    });
    expect(await send(Json, { any: { a: ['1', null] } })).toEqual({ any: { a: ['1', null] } });
    expect(shaped(Json, { any: { a: ['1', null] } })).toEqual({ any: { a: ['1', null] } });
  });

  it.each<[unknown, RegExp]>([
    [valibot.object({}), /toStandardJsonSchema/],
    [{ name: z.string() }, /z\.object/],
  ])('fails the boot with the fix where it cannot be read: %#', (declared, message) => {
    expect(() => planOf(declared)).toThrow(message);
    expect(() => outputOf(declared)).toThrow(message);
  });
});

describe('a JSON Schema', () => {
  it('is enforced in full, conditions included', async () => {
    const Contact = {
      type: 'object',
      allOf: [
        { properties: { email: { type: 'string', format: 'email' } } },
        { properties: { phone: { type: 'string' } } },
      ],
      anyOf: [{ required: ['email'] }, { required: ['phone'] }],
    };
    expect(Object.keys(schemaOf(Contact).properties)).toEqual(['email', 'phone']);
    expect(await send(Contact, { phone: '1' })).toEqual({ phone: '1' });
    expect(shaped(Contact, { phone: '1', extra: 1 })).toEqual({ phone: '1' });
    expect(await send(Contact, {})).toBe(
      'the value must meet one of: (email is required) or (phone is required)',
    );
    expect(schemaOf(Contact).description).toContain('one of these forms: {email} or {phone}');
    expect(await send(Contact, { email: 'x' })).toContain('must match format "email"');
  });

  it('tells the conditions at its root in words, and never mixes two of them', async () => {
    const Payment = JSON.parse(`{
      "type": "object",
      "description": "A payment.",
      "properties": { "card": {}, "cvc": {}, "iban": {}, "gift": {}, "note": {} },
      "allOf": [
        { "if": { "required": ["card"] }, "then": { "required": ["cvc"] }, "else": { "required": ["iban"] } },
        { "if": { "required": ["gift"] }, "then": { "required": ["note"] } }
      ]
    }`);
    const schema = schemaOf(Payment);
    expect(schema.description).toMatch(/^A payment\. /);
    for (const condition of Payment.allOf) expect(schema.description).toContain(JSON.stringify(condition));
    expect(accepts(schema, { card: 1, cvc: 1 })).toBe(true);
    expect(await send(Payment, { card: 1 })).toBe('cvc is required');
  });

  it('tells which fields of a union go together', () => {
    const { description, properties } = schemaOf(
      z.discriminatedUnion('by', [
        z.object({ by: z.literal('card'), number: z.string(), note: z.string().optional() }),
        z.object({ by: z.literal('bank'), iban: z.string() }),
      ]),
    );
    expect(description).toContain('{by: "card", number, note?} or {by: "bank", iban}');
    expect(properties.by).toEqual({ type: 'string', enum: ['card', 'bank'] });
  });

  it('fails the boot, naming the method, where it is not valid', async () => {
    class Faulty {
      @McpTool({ description: 'Find.', input: { type: 'object', properties: { size: { minimum: 'one' } } } })
      find(input: object) {
        return input;
      }
    }
    await expect(startApp({ providers: [Faulty] })).rejects.toThrow(/Faulty\.find.*minimum must be number/s);
  });

  it('passes x-mcp-header on, as a Standard Schema does', () => {
    const region = { type: 'string', 'x-mcp-header': 'Region' };
    expect(schemaOf({ type: 'object', properties: { region } }).properties.region).toEqual(region);
    expect(
      schemaOf(z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) })).properties.region,
    ).toEqual(region);
  });

  it('fails the boot on a reference that leads only to itself', () => {
    expect(() => planOf({ $ref: '#' })).toThrow(/only to itself/);
  });
});
