import { Controller, Get, StreamableFile } from '@nestjs/common';
import { McpTool } from 'nestjs-mcp-tools';
import { bearer, closeApps, PLATFORMS, startApp } from '../support/app.js';

afterAll(closeApps);

const TOKEN = 'a-token-of-the-caller';
const FILE = Buffer.alloc(200_000, 'é\0');
// Both parities, so that some pair of surrogates lies across the end of a slice wherever the text starts.
const texts = ['😀'.repeat(100_000), `x${'😀'.repeat(100_000)}`, '"\\\n\ud800é'.repeat(100_000)];
const result = (note: string) => ({ texts, note });

const stamping = {
  canActivate(context: any) {
    context.switchToHttp().getResponse().header('x-stamp', 'seen');
    return true;
  },
};

@Controller()
class Reports {
  @Get('report') @McpTool({ description: 'Report.' }) route() {
    return result(TOKEN);
  }
  @McpTool({ description: 'Report.' }) service() {
    return result(TOKEN);
  }
  @McpTool({ description: 'File.' }) file() {
    return new StreamableFile(FILE, { type: 'application/pdf' });
  }
}

describe.each(PLATFORMS)('a large result on %s', (platform) => {
  it.each(['no', 'some'])('arrives whole in both copies, with %s middleware', async (middleware) => {
    const { call } = await startApp({
      platform,
      controllers: [Reports],
      mcp: { auth: { guards: [stamping] } },
      setup: (app) => middleware === 'some' && app.use((_request: any, _response: any, next: any) => next()),
    });
    const expected = JSON.stringify(result('[redacted]'));
    for (const [name, modern] of [
      ['route', true],
      ['service', true],
      ['service', false],
    ] as const) {
      const { text, data, headers } = await call(name, {}, { ...bearer(TOKEN), modern });
      // As booleans, since a diff of megabytes would take minutes.
      expect([name, text === expected, JSON.stringify(data) === expected]).toEqual([name, true, true]);
      expect(headers.get('x-stamp')).toBe('seen');
    }
    // Only the app's middleware makes it go in one piece. The hooks that Nest adds to every app do not.
    expect((await call('service', {})).headers.has('content-length')).toBe(middleware === 'some');
    const { result: answer, headers, raw } = await call('file', {});
    expect(answer.content[0].resource.blob === FILE.toString('base64')).toBe(true);
    expect(headers.get('content-length')).toBe(String(Buffer.byteLength(raw)));
  });
});
