import {
  Controller,
  Get,
  Injectable,
  NotFoundException,
  Param,
  ParseIntPipe,
  UseGuards,
} from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { Exclude } from 'class-transformer';
import { IsIn, IsInt, IsOptional, IsString } from 'class-validator';
import {
  McpArg,
  type McpCallEvent,
  McpContext,
  McpPermissions,
  McpPrompt,
  McpResource,
  McpResult,
} from 'nestjs-mcp-tools';
import { bearer, closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';
import { CLIENTS } from '../support/clients.js';

class Car {
  apiKey = 'k-123';
  @Exclude() cost = 900;
  constructor(readonly id: number) {}
}

class SearchDto {
  @IsString() brand!: string;
  @IsOptional() @IsInt() limit?: number;
  @IsOptional() @IsIn(['new', 'used', 'unsold']) state?: string;
}

class AdvertDto {
  @ApiProperty({ description: 'The make.' }) @IsString() brand!: string;
  @IsOptional() @IsInt() words?: number;
}

const ownsGarage = {
  canActivate(context: any) {
    const { params, user } = context.switchToHttp().getRequest();
    return params.owner === user.id;
  },
};

@Injectable()
class Showroom {
  @McpResource({
    uri: 'cars://terms',
    description: 'Terms.',
    mimeType: 'text/markdown',
    cache: { ttlMs: 60_000, scope: 'public' },
  })
  terms() {
    return '# Terms';
  }

  @McpResource({ uri: 'cars://logo', description: 'Logo.', mimeType: 'image/png' })
  logo() {
    return Buffer.from('png');
  }

  @McpResource({ uri: 'cars://car/{id}', description: 'One car.' })
  car(@McpArg('id') id: number) {
    if (id === 404) throw new NotFoundException('Sold.');
    if (id === 500) throw new Error('db:5432');
    return id === 0 ? undefined : new Car(id);
  }

  @McpResource({ uri: 'cars://search/{brand}{?limit,state}', description: 'Search.' })
  search(query: SearchDto) {
    return [query];
  }

  @UseGuards(ownsGarage)
  @McpResource({ uri: 'garage://{owner}/{bay}', description: 'A bay.', complete: { bay: 'bays' } })
  bay(@McpArg('owner') owner: string, @McpArg('bay') bay: string) {
    return `${owner}/${bay}`;
  }

  bays(typed: string, context: McpContext) {
    return Array.from({ length: 150 }, (_, index) => `${context.request.body.owner}-${typed}${index}`);
  }

  @McpPrompt({ description: 'Drafts an advert.' })
  advert({ brand, words }: AdvertDto) {
    return `Sell a ${brand} in ${words! + 1} words.`;
  }

  @McpPermissions('haggle')
  @McpPrompt({ description: 'Haggles.', complete: { brand: 'bays' } })
  haggle(_input: AdvertDto) {
    return [
      {
        role: 'user',
        content: new McpResult({ content: [{ type: 'image', data: 'cG5n', mimeType: 'image/png' }] }),
      },
      { role: 'assistant', content: 'Too dear.' },
    ];
  }
}

@Controller('dealers')
class Dealers {
  @McpResource({ uri: 'dealers://{id}', description: 'A dealer.' })
  @Get(':id')
  dealer(@Param('id', ParseIntPipe) id: number) {
    return { id };
  }
}

describe.each(PLATFORMS)('resources and prompts on %s', (platform) => {
  let server: TestApp;
  const events: McpCallEvent[] = [];
  const viewer = bearer('viewer');
  beforeAll(async () => {
    const auth = ({ headers }: any) => {
      const id = headers.authorization?.slice(7);
      return id && { user: { id }, permissions: id === 'manager' ? ['haggle'] : [] };
    };
    server = await startApp({
      platform,
      providers: [Showroom],
      controllers: [Dealers],
      mcp: { auth, listTtlMs: 5000, onCall: (event) => events.push(event) },
    });
  });
  afterAll(closeApps);

  const read = (uri: string, modern = true) => server.rpc('resources/read', { uri }, { ...viewer, modern });
  const complete = (ref: object, name: string, value: string, chosen = {}) =>
    server.rpc(
      'completion/complete',
      { ref, argument: { name, value }, context: { arguments: chosen } },
      viewer,
    );

  test.each(CLIENTS)('the %s client lists, reads, gets and completes', async (_era, connect) => {
    const client = await connect(server.url, bearer('manager').headers);
    expect((await client.listResources()).resources.map(({ uri }: any) => uri)).toEqual([
      'cars://terms',
      'cars://logo',
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(4);
    expect((await client.readResource({ uri: 'cars://logo' })).contents).toEqual([
      { uri: 'cars://logo', mimeType: 'image/png', blob: 'cG5n' },
    ]);
    expect((await client.listPrompts()).prompts[0].arguments).toEqual([
      { name: 'brand', description: 'The make.', required: true },
      { name: 'words', required: false },
    ]);
    expect(
      (await client.getPrompt({ name: 'advert', arguments: { brand: 'Saab', words: '9' } })).messages,
    ).toEqual([{ role: 'user', content: { type: 'text', text: 'Sell a Saab in 10 words.' } }]);
    expect((await client.getPrompt({ name: 'haggle', arguments: { brand: 'Saab' } })).messages).toEqual([
      { role: 'user', content: { type: 'image', data: 'cG5n', mimeType: 'image/png' } },
      { role: 'assistant', content: { type: 'text', text: 'Too dear.' } },
    ]);
    const ref = { type: 'ref/resource', uri: 'cars://search/{brand}{?limit,state}' };
    expect(
      (await client.complete({ ref, argument: { name: 'state', value: 'U' } })).completion.values,
    ).toEqual(['used', 'unsold']);
    await client.close();
  });

  test("a resource's object is JSON text, less what is excluded or secret, and is audited", async () => {
    expect((await read('cars://car/7')).result).toMatchObject({
      contents: [
        { uri: 'cars://car/7', mimeType: 'application/json', text: '{"id":7,"apiKey":"[redacted]"}' },
      ],
      ttlMs: 0,
      cacheScope: 'private',
    });
    expect(events.at(-1)).toMatchObject({
      kind: 'resource',
      tool: 'car',
      callerId: 'viewer',
      outcome: 'OK',
      arguments: { id: 7 },
    });
  });

  test('a route can be a resource', async () => {
    expect((await read('dealers://3')).result.contents[0].text).toBe('{"id":3}');
  });

  test('caching hints are given in 2026 alone', async () => {
    expect((await read('cars://terms')).result).toMatchObject({ ttlMs: 60_000, cacheScope: 'public' });
    expect((await server.rpc('prompts/list', {}, { ...viewer, modern: true })).result).toMatchObject({
      ttlMs: 5000,
      cacheScope: 'private',
    });
    expect(Object.keys((await read('cars://terms', false)).result)).toEqual(['contents']);
  });

  test.each([
    ['cars://search/Alfa%20Romeo', { brand: 'Alfa Romeo' }],
    ['cars://search/Saab?state=used&limit=5', { brand: 'Saab', limit: 5, state: 'used' }],
    ['cars://search/a%2Fb?state=new', { brand: 'a/b', state: 'new' }],
  ])('%s gives its variables decoded, in any order', async (uri, query) => {
    expect(JSON.parse((await read(uri)).result.contents[0].text)).toEqual([query]);
  });

  test.each([
    ['cars://nothing', -32602, -32002, /^NOT_FOUND/],
    ['cars://car/0', -32602, -32002, /^NOT_FOUND/],
    ['cars://car/404', -32602, -32002, /^NOT_FOUND: Sold/],
    ['cars://car/%E0', -32602, -32002, /^NOT_FOUND/],
    ['cars://car/seven', -32602, -32602, /^INVALID_ARGUMENTS: id/],
    ['cars://search/Saab?stat=new', -32602, -32602, /^INVALID_ARGUMENTS: .*state/],
    ['cars://car/500', -32603, -32603, /^INTERNAL_ERROR: The resource failed/],
    ['garage://manager/1', 403, -32000, /^PERMISSION_DENIED/],
  ])('reading %s is the JSON-RPC error %d, or %d in 2025', async (uri, modernCode, legacyCode, message) => {
    expect((await read(uri)).error).toMatchObject({
      code: modernCode,
      message: expect.stringMatching(message),
    });
    expect((await read(uri, false)).error.code).toBe(legacyCode);
  });

  test('an optional argument of a prompt that was left blank is absent', async () => {
    const get = (args: object) => server.rpc('prompts/get', { name: 'advert', arguments: args }, viewer);
    const [blank, absent] = [await get({ brand: 'Saab', words: '' }), await get({ brand: 'Saab' })];
    expect(blank.result.messages).toEqual(absent.result.messages);
  });

  test('a prompt needs its permissions to be listed, got or completed', async () => {
    const message = 'Token lacks required scope: haggle.';
    expect((await server.rpc('prompts/list', {}, viewer)).result.prompts).toHaveLength(1);
    expect((await server.rpc('prompts/get', { name: 'haggle' }, viewer)).error.message).toBe(message);
    expect((await complete({ type: 'ref/prompt', name: 'haggle' }, 'brand', '')).error.message).toBe(message);
    expect((await server.rpc('prompts/get', { name: 'advert' })).status).toBe(401);
  });

  test('a completion method passes the guards of what it completes, and gives at most 100 values', async () => {
    const ref = { type: 'ref/resource', uri: 'garage://{owner}/{bay}' };
    const { completion } = (await complete(ref, 'bay', 'b', { owner: 'viewer' })).result;
    expect([completion.values[0], completion.values.length, completion.total, completion.hasMore]).toEqual([
      'viewer-b0',
      100,
      150,
      true,
    ]);
    expect((await complete(ref, 'bay', 'b', { owner: 'manager' })).error.message).toMatch(
      /^PERMISSION_DENIED/,
    );
  });
});
