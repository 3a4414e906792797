import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { z } from 'zod';
import { isPortablePattern, isPortableType } from '../../lib/schema/portable/client-limits.js';
import { listedFoundOutput } from '../../lib/schema/portable/found-output.js';
import { listedInput, listedOutput } from '../../lib/schema/portable/listed-schema.js';
import { classOf, classSpecs } from '../schema/generated-dtos.js';
import { outputOf, schemaOf } from '../schema/plans.js';

const draft7 = new Ajv();
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const DATA = ['enum', 'const', 'default', 'examples', 'required', 'type'];

/** Each thing in a schema that some client refuses. */
function refusals(schema: any): string[] {
  const found = draft7.validateSchema(schema) ? [] : [draft7.errorsText()];
  const visit = (node: any): void => {
    if (typeof node !== 'object') return;
    if (Array.isArray(node)) return node.forEach(visit);
    if (!isPortableType(node.type)) found.push(`type ${node.type}`);
    if (node.type === 'array' && typeof node.items !== 'object') found.push(`items ${node.items}`);
    const patterns = [node.pattern ?? '', ...Object.keys(node.patternProperties ?? {})];
    found.push(...patterns.filter((pattern) => !isPortablePattern(pattern)));
    found.push(...(node.required ?? []).filter((name: string) => !Object.hasOwn(node.properties, name)));
    for (const [keyword, held] of Object.entries<any>(node)) {
      if (!DATA.includes(keyword))
        visit(/^(p.*roperties|\$defs)$/.test(keyword) ? Object.values(held) : held);
    }
  };
  visit(schema);
  return found;
}

const name = fc.constantFrom('a', 'b', 'pattern');
const pattern = fc.constantFrom('^a', '^\\p{L}+$', '^(?!a)', '(.)\\1');
const { root } = fc.letrec<any>((tie) => ({
  root: fc.dictionary(name, tie('node')).map((properties) => ({ type: 'object', properties })),
  node: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      { type: ['string', 'number'], minLength: 1 },
      { type: ['integer', 'null'] },
      { enum: [1] },
    ),
    fc.record({ type: fc.constant('string'), pattern }),
    fc.record({ type: fc.constantFrom('array', ['array', 'null']), items: tie('node') }),
    fc.record({
      type: fc.constant('array'),
      prefixItems: fc.array(tie('node'), { minLength: 1, maxLength: 2 }),
      items: fc.oneof(fc.boolean(), tie('node')),
    }),
    fc.record({
      type: fc.constantFrom('object', ['object', 'null']),
      properties: fc.dictionary(name, tie('node')),
      required: fc.uniqueArray(name, { maxLength: 1 }),
      patternProperties: pattern.map((key) => ({ [key]: { type: 'string' } })),
      additionalProperties: fc.boolean(),
    }),
    fc.tuple(tie('node'), tie('node')).map((oneOf) => ({ oneOf })),
    tie('node').map((not) => ({ not })),
  ),
}));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, 1, '', 'aa', 'é'),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(name, tie('value')),
  ),
}));

describe('listed schemas', () => {
  it('have nothing that a client refuses, and allow every value that the full schema does', () => {
    fc.assert(
      fc.property(root, fc.array(fc.dictionary(name, value), { minLength: 30 }), (generated, values) => {
        const schema = JSON.parse(JSON.stringify(generated));
        const valid = values.filter((each) => ajv.validate(schema, each));
        for (const listed of [listedInput(schema), listedOutput(schema), listedFoundOutput(schema)!]) {
          expect(refusals(listed)).toEqual([]);
          expect(valid.filter((each) => !ajv.validate(listed, each))).toEqual([]);
        }
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  it('have nothing that a client refuses, for any DTO', () => {
    fc.assert(
      fc.property(classSpecs(), (spec) => {
        const dto = classOf(spec);
        const found = outputOf(dto, { inferred: true }).schema;
        const listedFound = (found && listedFoundOutput(found)) ?? {};
        expect([...refusals(listedInput(schemaOf(dto))), ...refusals(listedFound)]).toEqual([]);
        expect(JSON.stringify(listedFound).length).toBeLessThanOrEqual(280);
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  it.each([
    ['^[a-z]+\\d{2}$', true],
    ['^(?:a|b)\\(?=\\\\p$', true],
    ['^\\p{L}$', false],
    ['^(?=a)', false],
    ['(?<!a)b', false],
    ['(a)\\1', false],
    ['a\\-b', false],
  ])('take the pattern %s: %s', (source, isTaken) => {
    const { word } = listedInput({ type: 'object', properties: { word: { pattern: source } } }).properties;
    expect(word).toEqual(isTaken ? { pattern: source } : { description: `Must match /${source}/` });
  });

  it('leave out what a model would assume', () => {
    const input = z.object({ to: z.email(), count: z.int(), at: z.tuple([z.number(), z.number()]) });
    expect(listedInput(schemaOf(input)).properties).toEqual({
      to: { type: 'string', format: 'email' },
      count: { type: 'integer' },
      at: { type: 'array', items: { type: 'number' }, minItems: 2, maxItems: 2 },
    });
    const properties = { a: { anyOf: [{ type: 'string' }, {}] }, b: { not: { enum: [null] } } };
    expect(listedInput({ type: 'object', properties }).properties).toEqual({ a: { type: 'string' }, b: {} });
  });

  it('have no condition at the root, no repeat in an enum and no empty tuple', () => {
    const properties = { a: { enum: ['a', 'a'] }, b: { type: 'array', prefixItems: [], items: false } };
    expect(listedInput({ type: 'object', properties, not: { required: ['a', 'b'] } })).toEqual({
      type: 'object',
      properties: { a: { enum: ['a'] }, b: { type: 'array', items: {}, maxItems: 0 } },
    });
  });

  it('write once what a large schema repeats', () => {
    let level: any = z.object({ leaf: z.string() });
    for (let depth = 0; depth < 6; depth++) level = z.object({ a: level, b: level, c: level });
    const listed = listedInput(schemaOf(level));
    expect(JSON.stringify(listed).length).toBeLessThan(2000);
    const tree = (depth: number, leaf: unknown): object =>
      depth === 0 ? { leaf } : { a: tree(depth - 1, leaf), b: tree(depth - 1, 'x'), c: tree(depth - 1, 'x') };
    expect([ajv.validate(listed, tree(6, 'x')), ajv.validate(listed, tree(6, 1))]).toEqual([true, false]);
  });
});
