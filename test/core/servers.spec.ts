import { Injectable, Module, UseGuards } from '@nestjs/common';
import { IsInt, IsOptional, IsString } from 'class-validator';
import { McpContext, McpService, McpTool } from 'nestjs-mcp-tools';
import { bearer, closeApps, PLATFORMS, startApp } from '../support/app.js';

afterEach(closeApps);

class TrackDto {
  @IsOptional() @IsString() source?: string;
  @IsOptional() @IsInt() page?: number;
  @IsOptional() @IsString() conversationId?: string;
}

@Injectable()
class Invoices {
  @McpTool({ description: 'Says where it is.' })
  status(context: McpContext) {
    return `invoices on ${context.server}`;
  }
}

@Injectable()
class Shelves {
  @McpTool({ description: 'Says where it is.' })
  status(context: McpContext) {
    return `shelves on ${context.server}`;
  }
}

@Injectable()
class Tracking {
  @McpTool({ description: 'Tracks.', session: { fromInput: 'conversationId' } })
  track(input: TrackDto, context: McpContext) {
    return { ...input, session: context.sessionId };
  }

  @McpTool({ description: 'Mints.', session: 'conv_*_x' })
  mint(context: McpContext) {
    return [context.sessionId, context.sessionId];
  }

  @McpTool({ description: 'Appends.', session: 'conv_' })
  append(context: McpContext) {
    return context.sessionId;
  }

  @McpTool({ description: 'Declares no such argument.', session: { fromInput: 'thread' } })
  threaded(context: McpContext) {
    return context.sessionId;
  }
}

@Module({ providers: [Invoices] })
class BillingModule {}

@Module({ providers: [Shelves] })
class StockModule {}

describe.each(PLATFORMS)('on %s', (platform) => {
  test.each([[undefined], ['/api/flows/:server/mcp']])(
    'named servers at %s each have their own tools and options',
    async (path) => {
      const { app, call, rpc, http } = await startApp({
        platform,
        imports: [BillingModule, StockModule],
        mcp: {
          path,
          instructions: 'Shared.',
          auth: (request) => request.headers.authorization === 'Bearer clerk' && { user: {} },
          servers: {
            billing: {
              include: [BillingModule],
              instructions: 'Invoices.',
              auth: undefined,
              maxBodyBytes: 300,
            },
            stock: { include: [StockModule], auth: false, manifest: true, name: 'stock' },
          },
        },
      });
      const at = (server: string) => ({ path: (path ?? '/mcp/:server').replace(':server', server) });
      expect((await call('status', {}, at('billing'))).status).toBe(401);
      expect((await call('status', {}, { ...at('billing'), ...bearer('clerk') })).text).toBe(
        'invoices on billing',
      );
      expect((await call('status', {}, at('stock'))).text).toBe('shelves on stock');
      expect(
        (await rpc('initialize', {}, { ...at('billing'), ...bearer('clerk') })).result.instructions,
      ).toBe('Invoices.');
      expect((await rpc('initialize', {}, at('stock'))).result.instructions).toBe('Shared.');
      expect((await rpc('ping', { pad: 'x'.repeat(300) }, at('billing'))).status).toBe(413);
      for (const unknown of ['other', 'default', 'constructor'])
        expect((await call('status', {}, at(unknown))).status).toBe(404);
      expect(
        app
          .get(McpService)
          .listTools()
          .map(({ server }) => server),
      ).toEqual(['billing', 'stock']);

      expect((await http(at('stock').path)).body).toEqual({
        protocolVersion: '2026-07-28',
        serverInfo: { name: 'stock', version: '1.0.0' },
        endpoint: at('stock').path,
      });
      expect((await http(at('stock').path, { headers: { accept: 'text/event-stream' } })).status).toBe(405);
      expect((await http(at('billing').path)).status).toBe(405);
    },
  );

  test('a forwarded parameter overrides the argument where it is declared, and authentication does not see it', async () => {
    const seen: unknown[] = [];
    const auth = ({ query, body }: any) => (
      seen.push({ ...query }, body.params.arguments.source),
      { user: {} }
    );
    const { call } = await startApp({
      platform,
      providers: [Tracking],
      mcp: { auth, forwardQueryParams: ['source', 'page'] },
    });
    const path = '/mcp?source=slack&page=2&conversationId=ignored';
    const { data } = await call('track', { source: 'model' }, { path });
    expect(data).toEqual({ source: 'slack', page: 2, session: expect.any(String) });
    expect(seen).toEqual([{ conversationId: 'ignored' }, 'model']);
    expect((await call('append', {}, { path })).result.isError).toBeUndefined();
    expect((await call('track', {}, { path: '/mcp?page=two' })).text).toMatch(/^INVALID_ARGUMENTS: page/);
  });

  test('a session id is minted or taken from an argument, and is fresh where that is blank', async () => {
    const { call } = await startApp({ platform, providers: [Tracking], mcp: { auth: false } });
    const [first, again] = (await call('mint')).data.items;
    expect([first, again]).toEqual([expect.stringMatching(/^conv_[\w-]{16,}_x$/), first]);
    expect((await call('mint')).data.items[0]).not.toBe(first);
    expect((await call('append')).text).toMatch(/^conv_[\w-]{16,}$/);
    expect((await call('track', { conversationId: 'c1' })).data.session).toBe('c1');
    expect((await call('track', { conversationId: ' ' })).data.session).toMatch(/^[\w-]{16,}$/);
    expect((await call('threaded', { thread: 't1' })).text).toBe('t1');
  });
});

test("a server adds to the top level's secret names, and is not hidden by another server's list guard", async () => {
  @Injectable()
  class ClosedGuard {
    canActivate = () => false;
  }
  @Injectable()
  class Vault {
    @UseGuards(ClosedGuard)
    @McpTool({ description: 'Is shut.' })
    open() {}
  }
  @Module({ providers: [Vault] })
  class VaultModule {}

  const servers = {
    vault: { include: [VaultModule] },
    rest: { redact: ['session'], filter: ({ name }: any) => name === 'track' },
  };
  const { call, toolNames } = await startApp({
    imports: [VaultModule],
    providers: [Tracking],
    mcp: { auth: false, redact: ['source'], listGuards: [ClosedGuard], servers },
    path: '/mcp/rest',
  });
  expect([await toolNames({ path: '/mcp/vault' }), await toolNames()]).toEqual([[], ['track']]);
  expect((await call('track', { source: 'a' })).data).toEqual({
    source: '[redacted]',
    session: '[redacted]',
  });
});
