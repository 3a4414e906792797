import { Controller, Get, Module, Req, Version, VERSION_NEUTRAL, VersioningType } from '@nestjs/common';
import { RouterModule } from '@nestjs/core';
import { closeApps, PLATFORMS, startApp } from '../../support/app.js';
import { Tool } from '../support.js';

afterEach(closeApps);

@Controller('cars')
class Cars {
  @Tool(Get()) cars(@Req() request: any) {
    return request.url;
  }
}

@Controller('health')
class Health {
  @Tool(Get()) health(@Req() request: any) {
    return request.url;
  }
}

@Controller('cars')
class Versions {
  @Tool(Get()) @Version('2') second() {
    return 'second';
  }
  @Tool(Get()) @Version(['3', '4']) later() {
    return 'later';
  }
  @Tool(Get()) byDefault() {
    return 'by_default';
  }
  @Tool(Get('any')) @Version(VERSION_NEUTRAL) neutral() {
    return 'neutral';
  }
}

const VERSIONINGS = {
  URI: { type: VersioningType.URI },
  'URI with a prefix of its own': { type: VersioningType.URI, prefix: 'rev-' },
  header: { type: VersioningType.HEADER, header: 'X-Version' },
  'media type': { type: VersioningType.MEDIA_TYPE, key: 'v=' },
  custom: { type: VersioningType.CUSTOM, extractor: (request: any) => request.headers['x-version'] ?? '' },
};

describe.each(PLATFORMS)('on %s', (platform) => {
  test('a global prefix holds for the endpoint and its routes, but for those that it excludes', async () => {
    const { call, post } = await startApp({
      platform,
      controllers: [Cars, Health],
      setup: (app) => app.setGlobalPrefix('api', { exclude: ['health'] }),
      path: '/api/mcp',
    });
    expect([(await call('cars')).text, (await call('health')).text]).toEqual(['/api/cars', '/health']);
    expect((await post({}, { path: '/mcp' })).status).toBe(404);
  });

  test('the endpoint can be excluded from the global prefix', async () => {
    const setup = (app: any) => app.setGlobalPrefix('/api/', { exclude: ['mcp'] });
    const { call } = await startApp({ platform, controllers: [Cars], setup });
    expect((await call('cars')).text).toBe('/api/cars');
  });

  test("nested RouterModule paths stand between the version and the controller's", async () => {
    @Module({ controllers: [Cars] })
    class CarsModule {}
    @Module({})
    class ShopModule {}
    const routes = [
      { path: 'shop', module: ShopModule, children: [{ path: ':dealer', module: CarsModule }] },
    ];
    const { call } = await startApp({
      platform,
      imports: [ShopModule, CarsModule, RouterModule.register(routes)],
      setup: (app) =>
        app.setGlobalPrefix('api').enableVersioning({ type: VersioningType.URI, defaultVersion: '1' }),
      path: '/api/mcp',
    });
    expect((await call('cars', { dealer: 'north' })).text).toBe('/api/v1/shop/north/cars');
  });

  test.each(Object.entries(VERSIONINGS))(
    'under %s versioning each tool reaches its own version, whichever the caller names',
    async (_kind, options) => {
      const { call, toolNames } = await startApp({
        platform,
        controllers: [Versions],
        setup: (app) => app.setGlobalPrefix('api').enableVersioning({ ...options, defaultVersion: '1' }),
        path: '/api/mcp',
      });
      expect(await toolNames()).toHaveLength(4);
      for (const headers of [{}, { 'x-version': '2', accept: 'application/json;v=2' }] as Record<
        string,
        string
      >[]) {
        for (const name of await toolNames()) expect((await call(name, {}, { headers })).text).toBe(name);
      }
    },
  );

  test("a route without a version is not passed over for the one that the caller's header names", async () => {
    @Controller('cars')
    class Mixed {
      @Get() @Version('2') second() {}
      @Tool(Get()) @Version(VERSION_NEUTRAL) neutral() {
        return 'neutral';
      }
    }
    const { call } = await startApp({
      platform,
      controllers: [Mixed],
      setup: (app) => app.enableVersioning(VERSIONINGS.header),
    });
    expect((await call('neutral', {}, { headers: { 'x-version': '2' } })).text).toBe('neutral');
  });

  test("the app's CORS answers the preflight, and marks results and refusals", async () => {
    const origin = 'https://console.example.test';
    const { call, http, post } = await startApp({
      platform,
      controllers: [Cars],
      mcp: { allowedOrigins: [origin] },
      setup: (app) => app.enableCors({ origin }),
    });
    const headers = { origin };
    const answers = [
      await http('/mcp', { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'POST' } }),
      await call('cars', {}, { headers }),
      await post('{', { headers }),
    ];
    expect(
      answers.map((answer) => [answer.status, answer.headers.get('access-control-allow-origin')]),
    ).toEqual([
      [204, origin],
      [200, origin],
      [400, origin],
    ]);
    expect(answers[1].text).toBe('/cars');
  });
});
