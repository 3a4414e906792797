import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { metrics, NodeSDK, tracing } from '@opentelemetry/sdk-node';

class IdleReader extends metrics.MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

// Every request is recorded and nothing is exported, so the figures are those of making the spans.
new NodeSDK({
  autoDetectResources: false,
  spanProcessors: [new tracing.NoopSpanProcessor()],
  metricReaders: [new IdleReader()],
  logRecordProcessors: [],
  instrumentations: [new HttpInstrumentation()],
}).start();
