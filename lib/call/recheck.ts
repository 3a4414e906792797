import { type GuardStep, isThrottler, passesGuards } from '../enhancers/guards.js';
import type { Operation, ServerRuntime } from './operation.js';

/**
 * The tool for a request that passes its guards again but does not run it, such as a poll or `read_more`. A throttler
 * counts that against the endpoint: the tool's own limit, which its call may have used up, would withhold the result.
 */
export function forRecheck({ gate }: ServerRuntime, tool: Operation): Operation {
  const guardsFor: Operation['pipeline']['guardsFor'] = (...args) =>
    tool.pipeline.guardsFor(...args).map((guard) => {
      if (typeof guard === 'function' || !isThrottler(guard)) return guard;
      return ((handlerContext) => passesGuards([guard], handlerContext, gate.endpoint)) satisfies GuardStep;
    });
  return { ...tool, pipeline: { ...tool.pipeline, guardsFor } };
}
