import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import {
  Controller,
  Get,
  Header,
  HttpCode,
  HttpException,
  Post,
  Query,
  Redirect,
  Render,
  Res,
  UseGuards,
} from '@nestjs/common';
import { ApiOkResponse, ApiProperty } from '@nestjs/swagger';
import { McpTool } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, type TestApp, until } from '../support/app.js';
import { serve } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'views-'));
writeFileSync(join(folder, 'hello.txt'), 'Hello, NAME.');
afterAll(async () => {
  await closeApps();
  rmSync(folder, { recursive: true });
});

const BYTES = Buffer.from([0xff, 0, 1]);
const LARGE = createHash('shake128', { outputLength: 500_001 }).digest();
const streams: Readable[] = [];

class Car {
  @ApiProperty() id!: number;
}

function send(response: any, stream: Readable) {
  streams.push(stream);
  return response.raw ? response.send(stream) : stream.pipe(response);
}

function refuse(): never {
  throw new HttpException({ code: 1103, message: 'Not allowed.' }, 200);
}

@Controller()
class OutController {
  @Get('json') @ApiOkResponse({ type: Car }) json(@Res() response: any) {
    return response.send({ id: 1, password: 'hunter22' });
  }
  @Get('later') later(@Res() response: any) {
    setTimeout(() => response.send([1]), 5);
  }
  @Get('big-id') bigId(@Res() response: any) {
    response.type('application/json').send('{"id":1234567890123456789}');
  }
  @Get('csv') @Header('content-type', 'text/csv') csv(@Res() response: any) {
    send(response, Readable.from(['é,', 'b']));
  }
  @Get('image') image(@Res() response: any) {
    response.type('image/png').send(BYTES);
  }
  @Get('large') large(@Res() response: any) {
    response.type('image/png').send(LARGE);
  }
  @Get('zip') zip(@Res() response: any) {
    send(
      response.header('content-disposition', 'attachment; filename="a.zip"').type('application/zip'),
      Readable.from([BYTES]),
    );
  }
  @Get('missing') missing(@Res() response: any) {
    response.status(404).send({ message: 'No such car.' });
  }
  @Get('business') business() {
    refuse();
  }
  @Get('guarded') @UseGuards({ canActivate: refuse }) guarded() {}
  @Get('nothing') nothing(@Res() response: any) {
    response.status(204).send();
  }
  @Get('broken') broken(@Res() response: any) {
    const raw = response.raw ?? response;
    raw.write('half');
    raw.destroy();
  }
  @Get('never') @McpTool({ name: 'out_never', timeoutMs: 30 }) never(@Res() _response: any) {}
  @Get('endless') endless(@Res() response: any) {
    send(
      response,
      new Readable({
        read() {
          this.push(Buffer.alloc(65536));
        },
      }),
    );
  }
  @Get('file') file(@Res() response: any, @Query('name') name: string) {
    response.sendFile(name, { root: folder });
  }
  @Get('page') @Render('hello.txt') page() {
    return { name: 'Ada' };
  }

  @Get('fixed') @Redirect('/out/target', 301) fixed(@Query('to') to?: string) {
    return to ? { url: to } : undefined;
  }
  @Get('moved') moved(@Res() response: any) {
    response.redirect('https://example.com/next');
  }
  @Get('set') @ApiOkResponse({ type: Car }) set(@Res({ passthrough: true }) response: any) {
    response.status(303).header('location', '/cars/1');
  }

  @Get('cars') cars(@Res({ passthrough: true }) response: any) {
    response
      .header('X-Total-Count', '40')
      .header('Link', '</cars?page=2>; rel="next"')
      .header('X-RateLimit-Limit', '5')
      .header('X-Internal', 'no');
    return [{ id: 1 }];
  }
  @Post('cars') @HttpCode(201) @Header('Location', '/cars/2') create() {}
  @Get('declared') @Header('X-Total-Count', '1') @McpTool({ name: 'out_declared', output: Car }) declared() {
    return { id: 1 };
  }
}

describe.each(PLATFORMS)('responses of routes on %s', (platform) => {
  let app: TestApp;
  const call = (name: string, args?: object) => app.call(`out_${name}`, args);
  beforeAll(async () => {
    const render = ({ name }: any) => `Hello, ${name}.`;
    app = await serve({
      platform,
      controllers: [OutController],
      setup(nest) {
        if (platform === 'fastify')
          return nest
            .getHttpAdapter()
            .getInstance()
            .decorateReply('view', function (this: any, _template: string, values: object) {
              return this.send(render(values));
            });
        nest.engine('txt', (_path: string, values: object, done: any) => done(null, render(values)));
        return nest.setBaseViewsDir(folder);
      },
    });
  });

  test('JSON that the method writes is data, with secrets redacted and no id rounded', async () => {
    expect((await call('json')).data).toEqual({ id: 1, password: '[redacted]' });
    expect((await call('later')).data).toEqual({ items: [1] });
    expect((await call('big_id')).text).toBe('{"id":1234567890123456789}');
  });

  test('text is text, and anything else a file', async () => {
    expect((await call('csv')).text).toBe('é,b');
    expect((await call('page')).text).toBe('Hello, Ada.');
    expect((await call('image')).result.content).toEqual([
      { type: 'image', mimeType: 'image/png', data: '/wAB' },
    ]);
    expect((await call('zip')).result.content[0].resource).toEqual({
      uri: 'attachment:a.zip',
      mimeType: 'application/zip',
      blob: '/wAB',
    });
  });

  test('a large file arrives whole, in each revision', async () => {
    for (const modern of [false, true]) {
      const { result } = await app.call('out_large', {}, { modern });
      expect(result.content[0].data === LARGE.toString('base64')).toBe(true);
    }
  });

  test('the status decides the error, and half a response is no result', async () => {
    expect((await call('missing')).text).toBe('NOT_FOUND: No such car.');
    expect((await call('nothing')).text).toBe('OK');
    expect((await call('broken')).text).toMatch(/^INTERNAL_ERROR/);
    expect((await call('never')).text).toMatch(/^TIMEOUT/);
  });

  test('an exception that is thrown with the status 200 is an error with its message', async () => {
    expect((await call('business')).text).toMatch(/^BAD_REQUEST: Not allowed/);
    expect((await call('guarded')).text).toMatch(/^PERMISSION_DENIED: Not allowed/);
  });

  test('a response without end is cut off, and its stream closed', async () => {
    expect((await call('endless')).text).toMatch(/^RESULT_TOO_LARGE/);
    await until(() => streams.at(-1)!.destroyed || streams.at(-1)!.isPaused());
  });

  test('a redirect is reported, and not followed', async () => {
    expect((await call('fixed')).data).toEqual({ redirect: '/out/target' });
    expect((await call('fixed', { to: '/other' })).data).toEqual({ redirect: '/other' });
    expect((await call('moved')).data).toEqual({ redirect: 'https://example.com/next' });
    expect((await call('set')).data).toEqual({ redirect: '/cars/1' });
  });

  test('headers for paging and creation are in the data, unless `output` is declared', async () => {
    expect((await call('cars')).data).toEqual({
      items: [{ id: 1 }],
      _headers: { 'x-total-count': '40', link: '</cars?page=2>; rel="next"' },
    });
    expect((await call('create')).data).toEqual({ _headers: { location: '/cars/2' } });
    expect((await call('declared')).data).toEqual({ id: 1 });
  });

  if (platform === 'express') {
    test("sendFile gives the file, or the route's 404", async () => {
      expect((await call('file', { name: 'hello.txt' })).text).toBe('Hello, NAME.');
      expect((await call('file', { name: 'absent.txt' })).text).toMatch(/^NOT_FOUND/);
    });
  }
});
