const LIBRARIES = [
  '@modelcontextprotocol/client',
  '@modelcontextprotocol/server',
  '@opentelemetry/api',
  'ajv/dist/2020.js',
  'bullmq',
  'ioredis',
  'jose',
  'mime-types',
  'oidc-provider',
  'porter2',
  'raw-body',
  'typescript',
  'zod-to-json-schema',
];

it('an app that uses no optional feature loads none of their libraries', async () => {
  const loaded: string[] = [];
  // Express needs some of the same, so it is loaded before they are watched.
  await import('@nestjs/platform-express');
  await import('@nestjs/platform-fastify');
  for (const name of LIBRARIES)
    jest.doMock(name, () => (loaded.push(name), jest.requireActual(name)), { virtual: true });
  const { closeApps, startApp } = await import('../support/app.js');
  const { McpTool } = await import('nestjs-mcp-tools');
  class Cars {
    @McpTool({ description: 'Counts the cars.' })
    countCars() {
      return 7;
    }
  }
  const { call, toolNames } = await startApp({
    platform: 'fastify',
    providers: [Cars],
    mcp: { auth: false },
  });
  try {
    expect([await toolNames(), (await call('count_cars')).text]).toEqual([['count_cars'], '7']);
    expect(loaded).toEqual([]);

    await call('search_tools', { query: 'cars' }, { path: '/mcp?search=true' });
    expect(loaded).toEqual(['porter2']);
  } finally {
    await closeApps();
  }
});
