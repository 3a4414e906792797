import { cached, copyJson, isRecord } from '../../../utils/values.js';
import type { Path } from '../../model/problems.js';
import type { Checked, Class, JsonObject } from '../../model/types.js';
import type { DtoInput } from './dto-input.js';
import { Instantiator } from './to-instance.js';
import { plainMaker } from './to-plain.js';
import { Validation } from './validation.js';
import { Validator } from './validator.js';

type DtoCheck = (target: Class, value: unknown, path: Path, many: boolean) => Checked | Promise<Checked>;

const instantiators = new WeakMap<DtoInput, Instantiator>();

export const instantiatorOf = (input: DtoInput): Instantiator =>
  cached(instantiators, input, () => new Instantiator(input));

const checks = new WeakMap<DtoInput, DtoCheck>();

/**
 * What a `ValidationPipe` without options passes on: the value as it was sent. A field that passed validation only
 * after conversion, such as "false" to `false`, keeps the converted form. `depth` is the length of the path to `value`.
 */
function asReceived(value: unknown, { retyped }: Validation, depth: number): unknown {
  if (!retyped?.length) return value;
  const received = copyJson(value);
  for (const { path, value: read } of retyped) {
    let holder = received as JsonObject;
    for (const key of path.slice(depth, -1)) holder = holder?.[key] as JsonObject;
    // A field inside JSON text has no place of its own.
    if (typeof holder === 'object') holder[path.at(-1) as string] = read;
  }
  return received;
}

function makeCheck(input: DtoInput): DtoCheck {
  const instantiator = instantiatorOf(input);
  const validator = new Validator(input);
  const { pipe } = input;
  // A pipe without `transform` hands over a plain copy if it has any validator option, and else the value as it came.
  const toPlain =
    pipe && Object.keys(pipe.validatorOptions).length > 1 ? plainMaker(pipe.transformOptions) : undefined;

  const checkOne = (target: Class, value: unknown, run: Validation): unknown => {
    if (!isRecord(value)) return run.add('must be an object');
    const instance = instantiator.convert(value, target, run) as object;
    validator.validate(instance, run);
    return instance;
  };

  const checkMany = (target: Class, value: unknown, run: Validation): unknown => {
    if (!Array.isArray(value)) return run.add('must be an array');
    return value.map((item, index) => {
      run.path.push(index);
      const instance = run.full ? undefined : checkOne(target, item, run);
      run.path.pop();
      return instance;
    });
  };

  return (target, value, path, many) => {
    const depth = path.length;
    const run = new Validation(path);
    if (pipe && !pipe.transform && !toPlain) run.retyped = [];
    const instance = many ? checkMany(target, value, run) : checkOne(target, value ?? {}, run);
    return run.whenSettled(() => {
      if (!pipe || pipe.transform || run.problems.length > 0) return run.verdict(instance);
      return run.verdict(
        toPlain && value !== undefined && value !== null ? toPlain(instance) : asReceived(value, run, depth),
      );
    });
  };
}

/** Does to a DTO, or to a list of them, what the stock `ValidationPipe` does. */
export const dtoCheck = (input: DtoInput): DtoCheck => cached(checks, input, makeCheck);
