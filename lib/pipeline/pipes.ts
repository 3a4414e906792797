import { type ArgumentMetadata, HttpException, type PipeTransform, ValidationPipe } from '@nestjs/common';
import type { Enhancer } from '../nest/enhancers.js';
import type { ArgumentPart, Checked, JsonObject, PartPlan, PipeSettings, Problem } from '../schema/types.js';
import { andThen, type Awaitable, isPlainRecord } from '../values.js';
import { messageOf } from './http-error.js';
import type { Scene } from './scene.js';

export type Pipe = Enhancer<PipeTransform>;
/** Turns a parameter's raw value into what the method receives. */
export type Conversion = (value: unknown, scene: Scene) => Awaitable<Checked>;

interface HeldSettings {
  isTransformEnabled: boolean;
  validatorOptions: JsonObject;
  transformOptions?: JsonObject;
  validateCustomDecorators: boolean;
  expectedType?: Function;
}

const BUILT_IN_TYPES = new Set<unknown>([
  String,
  Number,
  Boolean,
  BigInt,
  Date,
  Array,
  Object,
  Buffer,
  Promise,
  Function,
]);

const accepted = (value: unknown): Checked => ({ ok: true, value });
const settingsOf = (pipe: Pipe): HeldSettings => pipe.instance as unknown as HeldSettings;

export function isOwnClass(type: unknown): type is new () => unknown {
  return typeof type === 'function' && !BUILT_IN_TYPES.has(type);
}

/** A class that class-validator judges, unlike a `nestjs-zod` DTO. */
function isValidatorClass(declared: unknown): boolean {
  return isOwnClass(declared) && !('schema' in declared) && !('~standard' in declared);
}

function isStock({ instance }: Pipe): boolean {
  return instance?.constructor === ValidationPipe && !Object.hasOwn(instance, 'transform');
}

/** Of several stock pipes the plan stands in for the last, and the others run as they are. */
export function stockSettings(pipes: Pipe[]): (PipeSettings & { expectedType?: Function }) | undefined {
  const stock = pipes.findLast(isStock);
  if (!stock) return undefined;
  const {
    isTransformEnabled: transform,
    validatorOptions,
    transformOptions,
    expectedType,
  } = settingsOf(stock);
  return { transform, validatorOptions, transformOptions, expectedType };
}

/** Runs pipes as Nest does. What they refuse with a 400 or 422 is a fault in the arguments. */
function piped(pipes: Pipe[], metadata: ArgumentMetadata): Conversion {
  if (pipes.length === 0) return accepted;
  return async (raw, scene) => {
    try {
      let value = await raw;
      for (const pipe of pipes) value = await (await scene.scope.get(pipe)).transform(value, { ...metadata });
      return accepted(value);
    } catch (error) {
      const status = error instanceof HttpException && error.getStatus();
      if (metadata.type === 'custom' || (status !== 400 && status !== 422)) throw error;
      const message = messageOf((error as HttpException).getResponse()) ?? 'is not valid';
      return { ok: false, problems: [{ path: metadata.data ?? '', message }] };
    }
  };
}

function sequence(first: Conversion, second: Conversion): Conversion {
  if (first === accepted || second === accepted) return first === accepted ? second : first;
  return (value, scene) =>
    andThen(first(value, scene), (step) => (step.ok ? second(step.value, scene) : step));
}

/** For a parameter that has no plan of its own, such as `@CurrentUser()`. */
export function unplannedConversion(pipes: Pipe[], metadata: ArgumentMetadata): Conversion {
  const applies = (pipe: Pipe): boolean =>
    metadata.type !== 'custom' || !isStock(pipe) || settingsOf(pipe).validateCustomDecorators;
  return piped(pipes.filter(applies), metadata);
}

/** For a scalar or a list: the plan judges it, and the pipes get it as HTTP would give it. */
function valueConversion(
  part: ArgumentPart,
  plan: PartPlan,
  pipes: Pipe[],
  metadata: ArgumentMetadata,
): Conversion {
  const fromUrl = part.source === 'query' || part.source === 'param';
  const rest = pipes.filter((pipe) => !isStock(pipe) || (fromUrl && settingsOf(pipe).isTransformEnabled));
  const keepsRaw = part.source !== 'arguments' || rest.length > 0;
  const judge: Conversion = (value) =>
    andThen(plan.validate(value), (checked) => (checked.ok && keepsRaw ? accepted(value) : checked));
  return sequence(judge, piped(rest, metadata));
}

/**
 * Validates once, whatever pipes the app has. `pipesSeeSchema` says that the declared schema is the parameter's own,
 * so that one of the app's pipes may be parsing by it.
 */
export function argumentConversion(
  part: ArgumentPart,
  plan: PartPlan,
  pipes: Pipe[],
  metadata: ArgumentMetadata,
  pipesSeeSchema: boolean,
): Conversion {
  const { declared } = part;
  const isSchema = typeof declared === 'function' ? isOwnClass(declared) : !Array.isArray(declared);
  if (part.kind === 'value' && !isSchema) return valueConversion(part, plan, pipes, metadata);

  const validate: Conversion = (value) => plan.validate(value);
  const isClass = isValidatorClass(declared);
  const stock = isClass ? pipes.findLastIndex(isStock) : -1;
  if (stock >= 0) {
    const [before, after] = [pipes.slice(0, stock), pipes.slice(stock + 1)];
    return sequence(sequence(piped(before, metadata), validate), piped(after, metadata));
  }
  const others = piped(
    pipes.filter((pipe) => !isStock(pipe)),
    metadata,
  );
  if (
    isClass &&
    pipes.some(({ type }) => type === ValidationPipe || type?.prototype instanceof ValidationPipe)
  ) {
    return others;
  }
  if (others === accepted || !(isClass || pipesSeeSchema)) return sequence(others, validate);

  // An unknown pipe may have validated and transformed, or done nothing of the kind.
  return async (raw, scene) => {
    const outcome = await others(raw, scene);
    if (outcome.ok && (isClass ? isPlainRecord(outcome.value) : outcome.value === raw))
      return plan.validate(outcome.value);
    if (isClass && !outcome.ok) return outcome;
    const checked = await plan.validate(raw);
    return checked.ok ? outcome : checked;
  };
}

export function problemsOf(checked: Checked): Problem[] {
  return checked.ok ? [] : checked.problems;
}
