import fc from 'fast-check';
import { type Piece, piecesOf, sizeOf } from '../../lib/pieces/cut.js';

const isObject = (value: any) => value?.constructor === Object;

/** Takes from a piece the fields that were empty so far. */
function filledIn(whole: any, part: any): any {
  if (whole === undefined || whole?.length === 0) return part === undefined ? whole : part;
  if (!isObject(whole) || !isObject(part)) return whole;
  const names = [...new Set([...Object.keys(whole), ...Object.keys(part)])];
  const own = (holder: any, name: string) => (Object.hasOwn(holder, name) ? holder[name] : undefined);
  return Object.fromEntries(names.map((name) => [name, filledIn(own(whole, name), own(part, name))]));
}

/** Puts a piece into what was read so far, as a reader would from its path and offset. */
function place(whole: any, part: any, piece: Piece, depth = 0): unknown {
  if (whole === undefined && depth >= piece.path.length) return part;
  if (depth === piece.path.length) {
    if (typeof part === 'string') return whole + part;
    return Array.isArray(part) ? [...whole, ...part] : { ...whole, ...part };
  }
  const step = piece.path[depth]!;
  if (typeof step === 'number') {
    const rows = [...(whole ?? [])];
    rows[step] = place(rows[step], part[0], piece, depth + 1);
    return rows;
  }
  const before = whole && Object.hasOwn(whole, step) ? whole[step] : undefined;
  return { ...filledIn(whole, part), [step]: place(before, part[step], piece, depth + 1) };
}

const text = fc.oneof(fc.string(), fc.string({ unit: 'binary', minLength: 100, maxLength: 400 }));
const { data } = fc.letrec((tie) => ({
  data: fc.dictionary(fc.string({ maxLength: 6 }), tie('value'), {
    minKeys: 1,
    maxKeys: 6,
    noNullPrototype: true,
  }),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.integer(), fc.constant(null)),
    fc.array(tie('value'), { maxLength: 12 }),
    tie('data'),
  ),
}));

describe('cutting a value into pieces', () => {
  it('loses and repeats nothing, keeps within the room, and resumes at any piece', () => {
    fc.assert(
      fc.property(data, fc.integer({ min: 600, max: 3000 }), (value, room) => {
        const pieces = [...piecesOf(value, room)];
        expect(pieces.reduce<unknown>((whole, piece) => place(whole, piece.value, piece), undefined)).toEqual(
          value,
        );
        expect(Math.max(...pieces.map((piece) => sizeOf(piece.value)))).toBeLessThanOrEqual(room);
        const middle = pieces.length >> 1;
        expect([...piecesOf(value, room, pieces[middle]!.position)]).toEqual(pieces.slice(middle));
      }),
      { seed: 1, numRuns: 200, endOnFailure: true },
    );
  });

  it('never splits a character', () => {
    const pieces = [...piecesOf('a😀'.repeat(100), 22)].map(({ value }) => value as string);
    expect(pieces.filter((piece) => /\p{Surrogate}/u.test(piece))).toEqual([]);
  });

  it('puts many short texts in few pieces, each with every field', () => {
    const texts = Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`text${at}`, 'x'.repeat(400)]));
    const pieces = [...piecesOf(texts, 40_000)] as Piece<any>[];
    expect(pieces.length).toBeLessThanOrEqual(3);
    expect(pieces.map(({ value }) => Object.keys(value).length)).toEqual(pieces.map(() => 150));
    expect(pieces.reduce((whole, { value }) => filledIn(whole, value), undefined)).toEqual(texts);
  });

  it('cuts a map of many keys between its entries', () => {
    const stock = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`sku${at}`, at]));
    const pieces = [...piecesOf({ shop: 'north', stock }, 1000)] as Piece<any>[];
    expect(pieces[0]).toMatchObject({ value: { shop: 'north' }, path: ['stock'], total: 1000 });
    expect(Object.assign({}, ...pieces.map(({ value }) => value.stock))).toEqual(stock);
  });
});
