import type { ExceptionFilter } from '@nestjs/common';
import type { Enhancer } from '../nest/enhancers.js';
import type { Target } from '../nest/nest-app.js';
import { nestMetadata } from '../nest/nest-internals.js';
import type { HandlerContext } from './handler-context.js';

export type Filter = Enhancer<ExceptionFilter>;

/** How long a filter that has returned may take to write its response. */
const WRITE_WITHIN_MS = 1000;

function catches(filter: Filter, error: unknown): boolean {
  const type = filter.instance?.constructor ?? filter.type;
  const caught = (type && nestMetadata<Function[]>('caught', type)) ?? [];
  return caught.length === 0 || caught.some((kind) => error instanceof kind);
}

/** Runs the exception filter that Nest would choose, and returns whether it wrote a response. */
export async function runFilters(
  filters: Filter[],
  error: unknown,
  handlerContext: HandlerContext,
  target: Target,
): Promise<boolean> {
  const filter = filters.findLast((candidate) => catches(candidate, error));
  if (!filter) return false;
  const context = handlerContext.contextFor(target);
  const recording = handlerContext.recording!;
  if (recording.ended) return true;
  recording.onEnd = undefined;
  const returned: unknown = (await handlerContext.scope.get(filter)).catch(error, context);
  // Fastify's reply is itself a thenable, which would wait for an end that may never come.
  if (returned !== handlerContext.response) await returned;
  return recording.settled(WRITE_WITHIN_MS);
}
