import { type GuardStep, isThrottler, passesGuards } from '../enhancers/guards.js';
import type { Operation, ServerRuntime } from './operation.js';

/**
 * A copy of a tool for a poll or `read_more`, which pass its guards again without running it. A throttler counts these
 * against the endpoint, since the first call may have used up the tool's own limit.
 */
export function forRecheck({ gate }: ServerRuntime, tool: Operation): Operation {
  const guardsFor: Operation['pipeline']['guardsFor'] = (...args) =>
    tool.pipeline.guardsFor(...args).map((guard) => {
      if (typeof guard === 'function' || !isThrottler(guard)) return guard;
      return ((handlerContext) => passesGuards([guard], handlerContext, gate.endpoint)) satisfies GuardStep;
    });
  return { ...tool, pipeline: { ...tool.pipeline, guardsFor } };
}
