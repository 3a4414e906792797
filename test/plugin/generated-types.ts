import fc from 'fast-check';

/** A type as it is written, with values that are meant to fit it. The compiler says whether they do. */
export interface Generated {
  code: string;
  values: fc.Arbitrary<unknown>;
}

export const DECLARATIONS = `
enum Level { Low = 1, High }
interface Page<T> { rows: T[]; next?: number }
interface Tree<T> { value: T; children?: Tree<T>[] }
type Nested<T> = T | Nested<T>[];
`;

const text = fc.constantFrom('', 'x', 'y', 'some text', 'id_1', 'id_x', '5', 'true');
const number = fc.constantFrom(0, 1, 2, -3, 2.5, 1e6);
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 2 });
const of = (code: string, values: fc.Arbitrary<unknown>): Generated => ({ code, values });

const scalar = fc.constantFrom(
  of('string', text),
  of('number', number),
  of('boolean', fc.boolean()),
  of('null', fc.constant(null)),
  of('true', fc.constant(true)),
  of("('x' | 'y')", fc.constantFrom('x', 'y')),
  of("(1 | 2 | 'x')", fc.constantFrom(1, 2, 'x')),
  of('Level', fc.constantFrom(1, 2)),
  of('`id_${number}`', fc.constant('id_1')),
  of('`${string}_${string}`', fc.constantFrom('id_x', '__')),
);

type Fields = [name: string, type: Generated, isOptional: boolean][];

const members = (fields: Fields) =>
  fields.map(([name, { code }, isOptional]) => `${name}${isOptional ? '?' : ''}: ${code}`).join('; ');

const records = (fields: Fields) =>
  fc.record(Object.fromEntries(fields.map(([name, { values }]) => [name, values])), {
    requiredKeys: fields.filter(([, , isOptional]) => !isOptional).map(([name]) => name),
    noNullPrototype: true,
  });

const object = (fields: Fields) => of(`{ ${members(fields)} }`, records(fields));
const union = (types: Generated[]) =>
  of(`(${types.map(({ code }) => code).join(' | ')})`, fc.oneof(...types.map(({ values }) => values)));

export function types(depth: number): fc.Arbitrary<Generated> {
  if (depth === 0) return scalar;
  const inner = types(depth - 1);
  const fields = (...names: string[]): fc.Arbitrary<Fields> =>
    fc.uniqueArray(fc.tuple(fc.constantFrom(...names), inner, fc.boolean()), {
      minLength: 1,
      selector: ([name]) => name,
    });
  const some = fields('a', 'b', 'c');
  const tag = (name: string): Fields[number] => ['kind', of(`'${name}'`, fc.constant(name)), false];
  return fc.oneof(
    scalar,
    some.map(object),
    inner.map(({ code, values }) => of(`Array<${code}>`, few(values))),
    inner.map(({ code, values }) =>
      of(
        `Record<string, ${code}>`,
        fc.dictionary(fc.constantFrom('p', 'q'), values, { noNullPrototype: true }),
      ),
    ),
    inner.map((type) =>
      of(
        `Record<'a' | 'b', ${type.code}>`,
        records([
          ['a', type, false],
          ['b', type, false],
        ]),
      ),
    ),
    inner.map(({ code, values }) =>
      of(
        `Page<${code}>`,
        few(values).map((rows) => ({ rows })),
      ),
    ),
    inner.map(({ code, values }) =>
      of(
        `Tree<${code}>`,
        values.map((value) => ({ value, children: [{ value }] })),
      ),
    ),
    scalar.map(({ code, values }) => of(`Nested<${code}>`, few(fc.oneof(values, few(values))))),
    fc.tuple(inner, inner).map(([a, b]) => of(`[${a.code}, ${b.code}]`, fc.tuple(a.values, b.values))),
    fc.tuple(inner, inner).map(([a, b]) => of(`[${a.code}, ${b.code}?]`, fc.tuple(a.values))),
    fc
      .tuple(inner, inner)
      .map(([a, b]) => of(`[${a.code}, ...Array<${b.code}>]`, fc.tuple(a.values, b.values, b.values))),
    fc.array(inner, { minLength: 2, maxLength: 3 }).map(union),
    fc.tuple(some, some).map((both) => union(both.map(object))),
    fc.tuple(some, some).map(([a, b]) => union([object([tag('p'), ...a]), object([tag('q'), ...b])])),
    some.map((all) =>
      of(`Partial<${object(all).code}>`, records(all.map(([name, type]) => [name, type, true]))),
    ),
    some.map((all) => of(`Required<${object(all).code}>`, records(all))),
    some.map((all) => of(`Pick<${object(all).code}, '${all[0][0]}'>`, records(all.slice(0, 1)))),
    fc
      .tuple(some, fields('d', 'e'))
      .map(([a, b]) => of(`(${object(a).code} & ${object(b).code})`, records([...a, ...b]))),
  );
}

const stray = fc.oneof(text, number, fc.boolean(), fc.constantFrom(null, [], {}, [1], { $ne: null }));

/** The value with one change somewhere inside it. */
export function spoiled(value: any): fc.Arbitrary<unknown> {
  if (typeof value !== 'object' || value === null) return stray;
  const isList = Array.isArray(value);
  const rebuilt = (entries: [string, unknown][]) =>
    isList ? entries.map(([, held]) => held) : Object.fromEntries(entries);
  const entries = Object.entries(value);
  const changes = entries.flatMap(([key, held], at) => [
    { weight: 1, arbitrary: fc.constant(rebuilt(entries.toSpliced(at, 1))) },
    { weight: 4, arbitrary: spoiled(held).map((other) => rebuilt(entries.with(at, [key, other]))) },
  ]);
  return fc.oneof(
    stray,
    stray.map((added) => rebuilt([...entries, ['z', added]])),
    ...changes,
  );
}
