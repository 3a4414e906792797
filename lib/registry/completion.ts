import type { Operation } from '../call/operation.js';
import { declaredPermissions } from '../decorators/mcp-permissions.decorator.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import { scopedHost } from '../invokers/invoke.js';
import type { McpContext } from '../mcp-context.js';
import { nestMetadata } from '../nest/nest-internals.js';
import { type Answer, members, resultAnswer } from '../protocol/answer.js';
import type { ResultContext } from '../results/presenter.js';
import type { JsonSchema } from '../schema/model/types.js';
import { isScalar } from '../utils/values.js';
import type { Declared } from './check-declaration.js';

/** The operation that completes one argument from what has been typed of it. */
export type Completer = (argument: string, typed: string) => Operation;

type CompletingHost = Record<string, (typed: string, context: McpContext) => unknown>;

const MAX_VALUES = 100;

function presentValues(found: unknown, resultContext: ResultContext): Answer {
  if (!Array.isArray(found) || !found.every(isScalar))
    throw new Error('A completion method must return a list of strings.');
  const values = found.slice(0, MAX_VALUES).map(String);
  const completion = { values, total: found.length, hasMore: found.length > values.length };
  return resultAnswer(resultContext.scrubJson(members({ completion })));
}

function choicesOf(schema: JsonSchema | undefined, typed: string): string[] {
  const choices = (schema?.enum ??
    ([schema?.type].flat().includes('boolean') ? [true, false] : [])) as unknown[];
  return choices
    .filter(isScalar)
    .map(String)
    .filter((choice) => choice.toLowerCase().startsWith(typed.toLowerCase()));
}

/** A completion passes the guards and permissions of what it completes, and takes the place of its method. */
export function completerOf(
  completed: Operation,
  { handler, options }: Declared<McpPromptOptions>,
): Completer {
  const { properties } = completed.pipeline.binding.plan.schema;
  const methods = new Map(Object.entries(options.complete ?? {}));
  const prototype = handler.type.prototype as Record<string, unknown>;
  for (const [argument, key] of methods) {
    const method = prototype[key];
    if (!Object.hasOwn(properties, argument))
      throw new Error(`\`complete\` names ${argument}, which is none of its arguments.`);
    if (typeof method !== 'function')
      throw new Error(`\`complete\` names ${key}, which is no method of ${handler.type.name}.`);
    if (nestMetadata('guard', method) || declaredPermissions(prototype, key).length > 0) {
      throw new Error(
        `the guards and permissions of ${key} would not run for a completion. Put them on ${handler.key}.`,
      );
    }
  }
  return (argument, typed) => ({
    ...completed,
    kind: 'completion',
    present: presentValues,
    invoker: {
      ...completed.invoker,
      async invoke(call, handlerContext) {
        const key = methods.get(argument);
        if (!key) return choicesOf(properties[argument], typed);
        return ((await scopedHost(call, handlerContext)) as CompletingHost)[key]!(typed, call.context);
      },
    },
  });
}
