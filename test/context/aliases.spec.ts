import { Controller, Get, Query } from '@nestjs/common';
import fc from 'fast-check';
import { McpTool } from 'nestjs-mcp-tools';
import { aliasesOf } from '../../lib/schema/portable/argument-aliases.js';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';

@Controller()
class Odd {
  @Get('odd')
  @McpTool({ description: 'Echoes.' })
  route(@Query('$top') top: string, @Query('größe') size?: string) {
    return { top, size };
  }

  @McpTool({
    description: 'Echoes.',
    input: {
      type: 'object',
      properties: {
        'page[size]': { type: 'integer', 'x-mcp-header': 'Size' },
        word: { type: 'string', pattern: '^\\p{L}+$' },
      },
      required: ['page[size]'],
    },
  })
  method(input: unknown) {
    return input;
  }
}

afterAll(closeApps);

describe.each(PLATFORMS)('an argument with an odd name on %s', (platform) => {
  let app: TestApp;
  beforeAll(async () => void (app = await startApp({ platform, controllers: [Odd], mcp: { auth: false } })));

  it('is listed under an alias', async () => {
    const [route, method] = (await app.tools()).map(({ inputSchema }) => inputSchema);
    expect(Object.keys(route.properties).sort()).toEqual(['grosse', 'top']);
    expect(method.required).toEqual(['page_size']);
  });

  it('takes either name, but not two values', async () => {
    expect((await app.call('route', { top: '1', größe: 'L' })).data).toEqual({ top: '1', size: 'L' });
    expect((await app.call('method', { page_size: '2' })).data).toEqual({ 'page[size]': 2 });
    expect((await app.call('route', { top: '1', $top: '2' })).text).toMatch(
      /^INVALID_ARGUMENTS.*same argument/s,
    );
  });

  it.each(['page_size', 'page[size]'])('must agree with its header as %s', async (name) => {
    const send = (headers = {}) => app.call('method', { [name]: 2 }, { modern: true, headers });
    expect([(await send({ 'mcp-param-size': '2' })).status, (await send()).status]).toEqual([200, 400]);
  });

  it('is still validated against what the listed schema leaves out', async () => {
    for (const more of [{ word: '1' }, { other: 1 }])
      expect((await app.call('method', { page_size: 2, ...more })).text).toMatch(/^INVALID_ARGUMENTS/);
  });
});

test('any names get distinct ones that clients take', () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 80 }),
    fc.constantFrom('a', '$a', 'a[]', 'a'.repeat(70)),
  );
  fc.assert(
    fc.property(fc.uniqueArray(name), (names) => {
      const aliases = aliasesOf({
        type: 'object',
        properties: Object.fromEntries(names.map((each) => [each, {}])),
      });
      const listed = names.map((each) => aliases.get(each) ?? each);
      expect(new Set(listed.filter((each) => /^[a-zA-Z0-9_.-]{1,64}$/.test(each))).size).toBe(names.length);
    }),
    { seed: 1 },
  );
});
