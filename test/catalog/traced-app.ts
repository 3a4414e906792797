// Runs in a process of its own: HTTP instrumentation hooks into Node's `require`, which jest replaces.
// Only the SDK is imported statically, so that it starts before anything loads `http`.
import 'reflect-metadata';
import { trace } from '@opentelemetry/api';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { metrics, NodeSDK, tracing } from '@opentelemetry/sdk-node';

const exporter = new tracing.InMemorySpanExporter();
const reader = new (class extends metrics.MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
})();
new NodeSDK({
  autoDetectResources: false,
  spanProcessors: [new tracing.SimpleSpanProcessor(exporter)],
  metricReaders: [reader],
  logRecordProcessors: [],
  instrumentations: [
    new HttpInstrumentation({ ignoreIncomingRequestHook: ({ url }) => url === '/telemetry' }),
  ],
}).start();

const { Controller, Get, Injectable, Module, Param } = await import('@nestjs/common');
const { APP_GUARD, NestFactory } = await import('@nestjs/core');
const { ExpressAdapter } = await import('@nestjs/platform-express');
const { FastifyAdapter } = await import('@nestjs/platform-fastify');
const { Redis } = await import('ioredis');
const { McpModule, McpTool, McpToolError } = await import('nestjs-mcp-tools');
const { bullmqRunner } = await import('nestjs-mcp-tools/bullmq');
const { redisStore } = await import('nestjs-mcp-tools/redis');

const mark = (name: string) => (trace.getTracer('app').startSpan(name).end(), name);

@Injectable()
class Guard {
  canActivate(context: any) {
    context.switchToHttp().getRequest().user ??= { id: 'ann' };
    return Boolean(mark('guard'));
  }
}

@Controller()
class Cars {
  @Get('cars/:id')
  @McpTool({ description: 'A route.' })
  getCar(@Param('id') _id: string) {
    return mark('method');
  }

  @McpTool({ description: 'No route.' })
  countCars() {
    return mark('method');
  }

  @McpTool({ description: 'Fails.' })
  crash() {
    throw new McpToolError('BROKEN', 'The engine is broken.');
  }

  @McpTool({ description: 'Runs on a worker.', task: true })
  exportCars() {
    return mark('method');
  }

  @Get('telemetry')
  async telemetry() {
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    return {
      durations: scopeMetrics.find(({ scope }) => scope.name === 'nestjs-mcp-tools')?.metrics[0],
      spans: exporter.getFinishedSpans().map((span) => {
        const { name, kind, attributes, status, links, parentSpanContext } = span;
        const { traceId, spanId } = span.spanContext();
        return {
          name,
          kind,
          attributes,
          status,
          links,
          traceId,
          spanId,
          parentId: parentSpanContext?.spanId,
        };
      }),
    };
  }
}

const urls: Record<string, string> = {};
for (const [platform, Adapter] of Object.entries({ express: ExpressAdapter, fastify: FastifyAdapter })) {
  const connection = new Redis(process.argv[2]);
  const mcp = McpModule.forRoot({
    auth: () => (mark('auth'), { user: { id: 'ann' } }),
    store: redisStore(connection),
    taskRunner: bullmqRunner({ connection, queue: platform, userOf: (id) => ({ id }) }),
    toolsOf: () => [{ name: 'anns_own', description: 'From data.', handler: () => mark('method') }],
  });
  @Module({ imports: [mcp], controllers: [Cars], providers: [{ provide: APP_GUARD, useClass: Guard }] })
  class AppModule {}
  const app = await NestFactory.create(AppModule, new Adapter(), { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  urls[platform] = await app.getUrl();
}
console.log(`listening ${JSON.stringify(urls)}`);
