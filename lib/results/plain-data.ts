import { planOutput } from '../schema/output/output-plan.js';
import type { Operation } from '../call/operation.js';

/** Turns a value into plain JSON as a tool's result is turned: `toJSON`, `@Exclude()` and redaction. */
export function plainData({
  isSecret,
  serializeOptions,
}: Pick<Operation, 'serializeOptions'> & { isSecret: Operation['isSecret'] | (() => boolean) }): (
  value: unknown,
) => unknown {
  const plan = planOutput(undefined, {
    isSecret: typeof isSecret === 'function' ? undefined : isSecret,
    serializeOptions,
  });
  return (value) => {
    // Wrapped, so that a list stays a list.
    const shaped = plan.shape({ value });
    return shaped.ok ? (JSON.parse(shaped.value.json) as { value?: unknown }).value : undefined;
  };
}
