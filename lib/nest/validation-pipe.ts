import type { Type, ValidationPipe } from '@nestjs/common';
import { plainToInstance } from 'class-transformer';
import { validate } from 'class-validator';
import { assertMembers } from './nest-internals.js';

/** The options of Nest's own pipes, each of which keeps some of these in protected fields. */
interface PipeFields {
  isTransformEnabled: boolean;
  validatorOptions: Record<string, unknown>;
  transformOptions: Record<string, unknown> | undefined;
  validateCustomDecorators: boolean;
  expectedType: Function | undefined;
  options: { optional?: boolean; items?: Type } | undefined;
  enumType: Record<string, unknown>;
  defaultValue: unknown;
  fileIsRequired: boolean;
}

/** Reads one of them, at boot. Throws if it is gone, since the pipe would then seem to demand less than it does. */
export function pipeField<Name extends keyof PipeFields>(pipe: object, name: Name): PipeFields[Name] {
  assertMembers(pipe, name);
  return (pipe as PipeFields)[name];
}

function stackDepth(): number {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = Infinity;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return stack.split('\n').length;
}

/**
 * Whether a stock `ValidationPipe` calls class-validator and class-transformer themselves, and not a `validatorPackage`
 * or `transformerPackage`. Nest keeps those in module variables that nothing exposes, and a wrapper may differ for just
 * one class. So this counts the stack frames between the pipe and a probe, to which any wrapper adds one.
 */
export async function callsStockPackages(pipe: ValidationPipe): Promise<boolean> {
  let depth = 0;
  let start = 0;
  let transformFrames = 0;
  class Probe {
    constructor() {
      transformFrames = stackDepth() - start;
    }
  }
  const settings = {
    expectedType: undefined,
    validatorOptions: { forbidUnknownValues: false },
    // The pipe reads this just before it calls `plainToInstance`.
    get transformOptions(): undefined {
      start = stackDepth();
      return undefined;
    },
  };
  const probed = Object.create(pipe, Object.getOwnPropertyDescriptors(settings)) as ValidationPipe & {
    validate(object: object): unknown;
  };
  const validateFrames = async (call: (object: object) => unknown): Promise<number> => {
    const watched = new Proxy(
      {},
      { get: (target, key) => ((depth ||= stackDepth()), Reflect.get(target, key)) },
    );
    depth = 0;
    const outer = stackDepth();
    const result = call(watched);
    const frames = depth - outer;
    await result;
    return frames;
  };
  try {
    await probed.transform({}, { type: 'body', metatype: Probe });
    const throughPipe = transformFrames;
    plainToInstance(Probe, {}, settings.transformOptions);
    if (throughPipe !== transformFrames) return false;
    const direct = await validateFrames((object) => validate(object));
    return (await validateFrames((object) => probed.validate(object))) === direct + 1;
  } catch {
    return false;
  }
}
