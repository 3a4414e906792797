import fc from 'fast-check';
import { rank } from '../../lib/search/rank.js';
import { indexTools, type Searchable } from '../../lib/search/tool-index.js';

const taking = (...names: string[]) => ({ properties: Object.fromEntries(names.map((name) => [name, {}])) });

const routes = ['cars', 'categories', 'order_items', 'orders'].flatMap((resource) =>
  Object.entries({
    find_all: taking('page'),
    find_one: taking('id'),
    create: taking('name'),
    update: taking('id', 'name'),
    remove: taking('id'),
    count: taking(),
  }).map(([action, inputSchema]) => ({ name: `${resource}_${action}`, inputSchema })),
);
const tools: Searchable[] = [
  ...routes,
  { name: 'auth_login' },
  { name: 'getHTTPProxy' },
  { name: 'offices', description: 'Liste der Büros.' },
  { name: 'tenki', description: '東京の天気予報' },
  { name: 'paint', inputSchema: { properties: { finish: { enum: ['matte', 'gloss'] } } } },
  { name: 'slots_open', inputSchema: taking('room') },
  { name: 'slots_free', inputSchema: taking('date') },
];
const index = indexTools(tools);
const namesFor = (query: string, indexes = [index]) => [...rank(query, indexes)].map(({ name }) => name);

describe('ranking', () => {
  it.each([
    ['list cars', 'cars_find_all'],
    ['get a category by id', 'categories_find_one'],
    ['add an item to the order', 'order_items_create'],
    ['rename my car', 'cars_update'],
    ['delete order 7', 'orders_remove'],
    ['how many orders are there?', 'orders_count'],
    ['sign in', 'auth_login'],
    ['http proxy', 'getHTTPProxy'],
    ['BUROS', 'offices'],
    ['明日の天気は', 'tenki'],
    ['something matte', 'paint'],
    ['slots on Friday', 'slots_free'],
    ['delete a catagory', 'categories_remove'],
    ['remove categ', 'categories_remove'],
    [' Orders_Find_All ', 'orders_find_all'],
  ])('puts the tool for "%s" first', (query, name) => {
    expect(namesFor(query)[0]).toBe(name);
  });

  it('finds nothing for words that no tool has', () => {
    expect(namesFor('could you please zzyzx')).toEqual([]);
  });

  it('ranks several indexes as one', () => {
    const own = indexTools<Searchable>([{ name: 'boats_remove' }]);
    expect(namesFor('delete a boat', [index, own]).slice(0, 1)).toEqual(['boats_remove']);
    expect(namesFor('delete a car', [own, index]).slice(0, 1)).toEqual(['cars_remove']);
  });

  it('gives each tool at most once, for any text', () => {
    const word = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('car', 'get', '__proto__', 'order'));
    fc.assert(
      fc.property(fc.array(word), (words) => {
        const found = namesFor(words.join(' '));
        expect(new Set(found).size).toBe(found.length);
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});
