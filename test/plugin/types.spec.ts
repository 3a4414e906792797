import { ValidationPipe } from '@nestjs/common';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';
import { build } from './build.js';
import { CARS } from './fixtures.js';

const { app: built, reports } = build(CARS);

afterAll(closeApps);

describe.each(PLATFORMS)('an app that was built with the plugin, on %s', (platform) => {
  let app: TestApp;
  let tools: Record<string, any>;

  beforeAll(async () => {
    app = await startApp({
      platform,
      mcp: { auth: false },
      providers: [built.Cars],
      controllers: [built.Routes, built.Wheels],
      setup: (nest) => platform === 'fastify' && nest.useGlobalPipes(new ValidationPipe({ transform: true })),
    });
    tools = Object.fromEntries((await app.tools()).map((tool) => [tool.name, tool]));
  });

  async function received(name: string, args: object) {
    built.received.length = 0;
    const { result, text } = await app.call(name, args);
    return result.isError ? text : built.received[0];
  }

  test('has nothing to report', () => {
    expect([reports, app.logs.warn]).toEqual([[], []]);
  });

  test('lists an interface with its doc comments', () => {
    expect(tools.add.description).toBe('Adds a car to the stock.');
    expect(tools.add.inputSchema).toMatchObject({
      properties: {
        brand: { type: 'string', description: "The maker's name, as on the badge." },
        price: { type: 'number' },
      },
      required: ['brand', 'fuel'],
    });
  });

  test('lists named arguments with their enums, items, defaults and @param', () => {
    expect(tools.grant.inputSchema.required).toEqual(['role', 'ids']);
    expect(tools.grant.inputSchema.properties).toEqual({
      role: { type: 'string', enum: ['user', 'admin'], description: 'What they may do.' },
      ids: { type: 'array', items: { type: 'number' }, description: 'The users.' },
      level: { type: 'number', enum: [1, 2] },
      limit: { type: 'number', default: 20 },
    });
  });

  const AT = '2026-03-04T10:00:00Z';
  const at = new Date(AT);

  test.each<[string, object, unknown[]]>([
    ['add', { brand: 'Volvo', fuel: null }, [{ brand: 'Volvo', fuel: null }]],
    ['add', { brand: 'Volvo', fuel: 'Petrol', price: '12' }, [{ brand: 'Volvo', fuel: 'petrol', price: 12 }]],
    ['grant', { role: 'admin', ids: '[1,2]' }, ['admin', [1, 2], undefined, 20]],
    ['pay', { kind: 'bank', iban: 'SE1' }, [{ kind: 'bank', iban: 'SE1' }]],
    ['book', { at: AT, serial: '9007199254740993' }, [{ at, serial: 9007199254740993n }]],
    [
      'book',
      { at: AT, place: [1, 2], code: 'car_7', id: 'a' },
      [{ at, place: [1, 2], code: 'car_7', id: 'a' }],
    ],
    ['book', { at: AT, extra: { a: [1, null, {}] } }, [{ at, extra: { a: [1, null, {}] } }]],
    [
      'order',
      { buyer: 'A', colour: 'green', notes: 'n', size: 'M' },
      [{ buyer: 'A', colour: 'green', notes: 'n', size: 'm' }],
    ],
    ['book', { at: AT, until: AT, count: '12' }, [{ at, until: at, count: 12n }]],
    ['book', { at: AT, until: 'never', count: 12 }, [{ at, until: 'never', count: 12 }]],
    ['explicit', { n: 1 }, [{ n: 1 }]],
    [
      'cars_find',
      { role: 'user', max: 5, used: false, tags: ['a'] },
      [{ role: 'user', max: 5, used: false, tags: ['a'] }],
    ],
    ['cars_one', { id: 3, level: 2, tags: ['a'] }, [3, 2, undefined, ['a']]],
    ['cars_remove', { items: [1, 2] }, [[1, 2]]],
    ['cars_create', { brand: 'Saab' }, [{ brand: 'Saab' }]],
  ])('%s receives %j', async (name, args, values) => {
    expect(await received(name, args)).toEqual(values);
  });

  test.each<[string, object, string]>([
    ['add', { fuel: null }, 'brand is required'],
    ['add', { brand: null, fuel: null }, 'brand must be a string'],
    ['add', { brand: 'Volvo', fuel: null, prise: 1 }, 'did you mean price'],
    ['grant', { role: 'superadmin', ids: [] }, 'role must be one of the following values: user, admin'],
    ['grant', { role: 'user', ids: [{ $ne: null }] }, 'ids[0] must be a number'],
    ['pay', { kind: 'card' }, 'last4 is required'],
    ['pay', { kind: 'card', last4: '1', iban: 'SE1' }, 'iban is not a known field'],
    [
      'file',
      { name: 'a', children: [{ name: 'b', children: [{ name: 'c' }] }] },
      'children[0].children[0].children is required',
    ],
    ['book', { at: '2026-02-30' }, 'at must be a real date'],
    ['book', { at: AT, serial: 'many' }, 'serial must be'],
    ['book', { at: AT, place: [1] }, 'place must have 2 to 3 items'],
    ['book', { at: AT, stock: { a: {} } }, 'stock.a must be a number'],
    ['book', { at: AT, byYear: { next: true } }, 'byYear must have numbers as its keys'],
    ['book', { at: AT, patch: { price: 1 } }, 'patch.price is not a known field'],
    ['book', { at: AT, code: 'car_x' }, 'code must be in the form car_{number}'],
    [
      'book',
      { at: AT, wheels: [{ inches: 17 }, { inches: 30 }] },
      'wheels[1].inches must not be greater than 24',
    ],
    ['order', { buyer: 'A', colour: 'red', extras: [{ $ne: null }] }, 'extras[0] must be a number'],
    ['order', { buyer: 'A', colour: 'red', address: {} }, 'address.city is required'],
    ['book', { at: AT, tyre: { width: 400 } }, 'tyre.width: Too big'],
    ['bid', { amount: 5 }, 'amount must not be less than 100'],
    ['search', {}, 'text is required'],
    ['cars_find', { role: 'root' }, 'role must be one of'],
    ['cars_one', { id: 3 }, 'level is required'],
    ['cars_remove', { items: ['all'] }, 'items[0] must be a number'],
    ['cars_create', { brand: 'Saab', fuel: null }, 'fuel is not a known field'],
    ['wheels_create', { inches: 30 }, 'inches must not be greater than 24'],
  ])('%s refuses %j', async (name, args, message) => {
    expect(await received(name, args)).toEqual(expect.stringContaining(message));
  });

  test.each(['search', 'cars_search'])(
    '%s receives a class without decorators as an instance',
    async (name) => {
      const [search] = await received(name, { text: 'a', since: AT });
      expect([search.constructor.name, { ...search }]).toEqual([
        'Search',
        { text: 'a', limit: 20, since: at },
      ]);
    },
  );

  test('prefers an option, then @ApiOperation, then the doc comment', () => {
    const descriptions = ['explicit', 'cars_one', 'cars_create'].map((name) => tools[name].description);
    expect(descriptions).toEqual(['Told in the option.', 'From Swagger.', 'Creates one.']);
    expect(tools.cars_one.inputSchema.properties.id).toEqual({
      type: 'integer',
      description: "The car's number.",
    });
  });

  test("describes a DTO's fields, nested ones too", () => {
    expect(tools.order.inputSchema.properties.buyer.description).toBe('Who gets the car.');
    const { inches } = tools.book.inputSchema.properties.wheels.items.properties;
    expect(inches).toEqual({ type: 'integer', maximum: 24, description: "The rim's diameter." });
  });

  test('finds the output schema in a promise', async () => {
    expect(Object.keys(tools.list.outputSchema.properties.rows.items.properties)).toEqual([
      'brand',
      'price',
      'fuel',
    ]);
    expect((await app.call('list', {})).data).toEqual({ rows: [{ brand: 'Volvo', fuel: null }], total: 1 });
    expect(tools.add.outputSchema).toBeUndefined();
  });

  test('leaves what a returned class excludes out of the schema and the result', async () => {
    expect(JSON.stringify(tools.owners.outputSchema)).toMatch(/^(?!.*hash).*Shown to buyers/);
    expect((await app.call('owners', {})).data).toEqual({ items: [{ name: 'Ann' }] });
  });

  test('types the variables of a resource and the arguments of a prompt', async () => {
    const read = (uri: string) => app.rpc('resources/read', { uri });
    expect((await read('cars://7/2')).result.contents[0].text).toBe('{"id":7,"level":2}');
    expect((await read('cars://7/3')).error).toBeDefined();
    expect((await app.rpc('prompts/list')).result.prompts).toEqual([
      {
        name: 'advert',
        description: 'Drafts an advert.',
        arguments: [
          { name: 'tone', description: 'How it sounds.', required: true },
          { name: 'words', required: false },
        ],
      },
    ]);
    const { result } = await app.rpc('prompts/get', {
      name: 'advert',
      arguments: { tone: 'keen', words: '50' },
    });
    expect(result.messages[0].content.text).toBe('{"tone":"keen","words":50}');
  });
});
