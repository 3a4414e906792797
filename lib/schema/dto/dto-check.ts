import { isRecord } from '../../values.js';
import { cached } from '../json.js';
import type { Path } from '../problems.js';
import type { Checked, Class } from '../types.js';
import type { DtoInput } from './dto-input.js';
import { Instantiator } from './to-instance.js';
import { plainMaker } from './to-plain.js';
import { Validation, Validator } from './validator.js';

type DtoCheck = (target: Class, value: unknown, path: Path, many: boolean) => Checked | Promise<Checked>;

const checks = new WeakMap<DtoInput, DtoCheck>();

function makeCheck(input: DtoInput): DtoCheck {
  const instantiator = new Instantiator(input);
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
    const run = new Validation(path);
    const instance = many ? checkMany(target, value, run) : checkOne(target, value ?? {}, run);
    return run.whenSettled(() => {
      if (!pipe || pipe.transform || run.problems.length > 0) return run.verdict(instance);
      return run.verdict(
        toPlain && value !== undefined && value !== null
          ? toPlain(instance)
          : instantiator.asReceived(value, target),
      );
    });
  };
}

/** Does to a DTO, or to a list of them, what the stock `ValidationPipe` does. */
export const dtoCheck = (input: DtoInput): DtoCheck => cached(checks, input, makeCheck);
