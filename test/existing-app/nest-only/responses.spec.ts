// What an app keeps from a REST client on the way out must not reach a model.
import { Controller, Delete, Get, HttpCode } from '@nestjs/common';
import { IsString } from 'class-validator';
import { type AppSpec, closeApps, PLATFORMS, startApp } from '../../support/app.js';
import { Tool } from '../support.js';

afterEach(closeApps);

class ReportDto {
  @IsString() title!: string;
}

const report = () => ({ title: 'Pay', salary: 9 });

@Controller('report')
class Reports {
  @Tool(Get()) read() {
    return report();
  }

  @Tool(Delete()) @HttpCode(204) remove(): ReportDto {
    return report();
  }

  @Tool(Delete('told'), { output: ReportDto }) @HttpCode(204) removeAndTell() {
    return report();
  }
}

const hide = (key: string, value: unknown) => (key === 'salary' ? undefined : value);
const instanceOf = (app: any) => app.getHttpAdapter().getInstance();

function rewritesEnd(app: any) {
  app.use('/report', (_request: unknown, response: any, next: () => void) => {
    for (const name of ['write', 'end']) {
      const original = response[name].bind(response);
      // Padded, since the length has been announced.
      response[name] = (body: any) =>
        original(body && JSON.stringify(JSON.parse(body), hide).padEnd(body.length));
    }
    next();
  });
}

const HIDERS: Record<string, AppSpec> = {
  "Express's `json replacer`": { setup: (app) => void app.set('json replacer', hide) },
  "the Express app's own `response.json`": {
    setup(app) {
      const { response } = instanceOf(app);
      const { json } = response;
      response.json = function ({ title }: any) {
        return json.call(this, { title });
      };
    },
  },
  "middleware around Express's `end`": { setup: rewritesEnd },
  "middleware around Fastify's `end`": { platform: 'fastify', setup: rewritesEnd },
  "Fastify's reply serializer": {
    platform: 'fastify',
    setup: (app) => void instanceOf(app).setReplySerializer((body: unknown) => JSON.stringify(body, hide)),
  },
  'a response schema from a Fastify plugin': {
    platform: 'fastify',
    setup: (app) =>
      void instanceOf(app).addHook('onRoute', (route: any) => {
        if (route.url === '/report')
          route.schema = { response: { 200: { type: 'object', properties: { title: { type: 'string' } } } } };
      }),
  },
};

test.each(Object.entries(HIDERS))('%s hides a field from the tool too', async (_name, spec) => {
  const { call, http } = await startApp({ controllers: [Reports], ...spec });
  expect((await http('/report')).body).toEqual({ title: 'Pay' });
  expect((await call('read')).data).toEqual({ title: 'Pay' });
});

test.each(PLATFORMS)('on %s a 204 gives no content, unless the tool declares an output', async (platform) => {
  const { call, http } = await startApp({ platform, controllers: [Reports] });
  expect((await http('/report', { method: 'DELETE' })).raw).toBe('');
  expect((await call('remove')).text).toBe('OK');
  expect((await call('remove_and_tell')).data).toEqual({ title: 'Pay' });
});
