import type { ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { spawnSource } from '../idempotency/proof/spawn-source.js';
import { MODERN, PLATFORMS, sleep, wire } from '../support/app.js';
import { describeWithRedis, kill, printed, RedisServer } from '../support/redis-server.js';

const CLIENT_SPAN = 'c'.repeat(16);

function newTrace() {
  const id = randomBytes(16).toString('hex');
  return { id, traceparent: `00-${id}-${CLIENT_SPAN}-01` };
}

describeWithRedis('with the Node SDK and its HTTP instrumentation', () => {
  let redis: RedisServer;
  let child: ChildProcess;
  let urls: Record<string, string>;
  beforeAll(async () => {
    redis = await RedisServer.start({ persistent: false });
    child = spawnSource(join(__dirname, 'traced-app.ts'), [redis.url]);
    urls = JSON.parse(/listening (.*)/.exec(await printed(child, /listening .*/))![1]);
  }, 60_000);
  afterAll(async () => (await kill(child), redis.close()));

  describe.each(PLATFORMS)('on %s', (platform) => {
    const app = () => wire(urls[platform]);
    const telemetry = async () => (await app().http('/telemetry')).body;

    /** Each span of a trace with its ancestors, once `count` of them have ended. */
    async function spansOf(traceId: string, count: number) {
      let spans: any[] = [];
      for (let tries = 0; spans.length < count && tries < 500; tries++, await sleep(10))
        spans = (await telemetry()).spans.filter((span: any) => span.traceId === traceId);
      const pathOf = ({ name, parentId }: any): string => {
        if (parentId === CLIENT_SPAN) return name;
        const parent = spans.find(({ spanId }) => spanId === parentId);
        return `${parent ? pathOf(parent) : '(not ended)'} > ${name}`;
      };
      return { spans, paths: spans.map(pathOf).sort() };
    }

    test("a route's call is one trace from _meta, linked to the HTTP request", async () => {
      const { id, traceparent } = newTrace();
      await app().call('get_car', { id: 'VIN123' }, { modern: true, meta: { traceparent } });
      const { spans, paths } = await spansOf(id, 6);
      const call = 'tools/call get_car';
      const route = ['', ' > auth', ' > guard', ' > method'].map((name) => `${call} > GET${name}`);
      expect(paths).toEqual([call, ...route, `${call} > auth`]);

      const own = spans.find(({ name }) => name === call);
      expect(own).toMatchObject({ kind: SpanKind.SERVER, status: { code: SpanStatusCode.UNSET } });
      expect(own.attributes).toEqual({
        'mcp.method.name': 'tools/call',
        'mcp.protocol.version': MODERN,
        'gen_ai.tool.name': 'get_car',
        'gen_ai.operation.name': 'execute_tool',
        'jsonrpc.request.id': '1',
      });
      const linked = (await telemetry()).spans.find(
        ({ spanId }: any) => spanId === own.links[0].context.spanId,
      );
      expect(linked.attributes['url.path']).toBe('/mcp');
    });

    test.each([{}, { traceparent: 7, baggage: {} }, { traceparent: 'nonsense' }])(
      'with the _meta %j the HTTP request is the parent',
      async (meta) => {
        const { id, traceparent } = newTrace();
        await app().call('count_cars', {}, { meta, headers: { traceparent } });
        const inCall = ['', ' > auth', ' > guard', ' > method'].map(
          (name) => `POST > tools/call count_cars${name}`,
        );
        expect((await spansOf(id, 5)).paths).toEqual(['POST', ...inCall]);
      },
    );

    test("a task's trace goes on in the worker", async () => {
      const { id, traceparent } = newTrace();
      const capabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
      const meta = { traceparent, 'io.modelcontextprotocol/clientCapabilities': capabilities };
      expect((await app().call('export_cars', {}, { modern: true, meta })).result.resultType).toBe('task');
      let found = await spansOf(id, 1);
      while (!found.spans.some(({ kind }) => kind === SpanKind.CONSUMER)) found = await spansOf(id, 1);
      const worker = 'tools/call export_cars > tools/call export_cars';
      expect(found.paths).toEqual(expect.arrayContaining([`${worker} > guard`, `${worker} > method`]));
    });

    test.each([
      ['tools/call', { name: 'crash' }, '', 'tools/call crash', 'tool_error'],
      ['tools/call', { name: 'made_up' }, '', 'tools/call', '-32602'],
      ['made/up', {}, '', '_OTHER', '-32601'],
      ['tools/list', {}, '', 'tools/list', undefined],
      ['tools/call', { name: 'anns_own' }, '', 'tools/call anns_own', undefined],
      [
        'tools/call',
        { name: 'call_write_tool', arguments: { name: 'crash' } },
        '?search',
        'tools/call crash',
        'tool_error',
      ],
    ])('%s %j%s is the span %s with the error %s', async (method, params, query, name, error) => {
      const { id, traceparent } = newTrace();
      await app().rpc(method, params, { path: `/mcp${query}`, meta: { traceparent } });
      const own = (await spansOf(id, 3)).spans.find(({ parentId }) => parentId === CLIENT_SPAN);
      expect([own.name, own.attributes['error.type']]).toEqual([name, error]);
      expect(own.status.code).toBe(error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET);
    });

    test("durations are in seconds, by names that neither a client nor a caller's data chooses", async () => {
      for (const name of ['crash', 'made_up', 'anns_own']) await app().call(name);
      const { descriptor, dataPoints } = (await telemetry()).durations;
      expect(descriptor).toMatchObject({ name: 'mcp.server.operation.duration', unit: 's' });
      const crashes = dataPoints.find(({ attributes }: any) => attributes['gen_ai.tool.name'] === 'crash');
      expect(crashes.attributes['error.type']).toBe('tool_error');
      expect(crashes.value.buckets.boundaries[0]).toBe(0.01);
      expect(JSON.stringify(dataPoints)).not.toMatch(/made.up|anns_own/);
    });
  });
});
