import type { ArgumentMetadata } from '@nestjs/common';
import { enhancersOf, resolveIn } from '../nest/enhancers.js';
import type { Handler, NestApp } from '../nest/nest-app.js';
import { builtInParameter, RouteParamtypes } from '../nest/nest-internals.js';
import { planArguments } from '../schema/arguments-plan.js';
import type {
  ArgumentsOptions,
  ArgumentsPlan,
  Checked,
  DeclaredSchema,
  JsonObject,
  Problem,
} from '../schema/types.js';
import { andThen, type Awaitable, isRecord, isThenable } from '../values.js';
import { argumentParts, type BoundPart, type PipedParameter } from './argument-parts.js';
import { type InputParameter, type Parameter, parametersOf } from './parameters.js';
import {
  argumentConversion,
  type Conversion,
  unplannedConversion,
  isOwnClass,
  type Pipe,
  problemsOf,
} from './pipes.js';
import type { PathParameter } from './route-path.js';
import type { Scene } from './scene.js';

export interface BindingOptions extends ArgumentsOptions {
  input: DeclaredSchema | undefined;
  extra: string | undefined;
  pathParameters: PathParameter[];
}

/** One value to work out for a call. An `index` of -1 is only checked: no parameter takes it. */
interface Slot {
  index: number;
  read(scene: Scene, args: JsonObject, input: unknown): unknown;
  convert: Conversion;
  /** The plan's verdict alone, without the app's pipes. */
  judge?: (value: unknown) => Awaitable<Checked>;
}

/** How a call's arguments become a method's parameters. */
export interface Binding {
  plan: ArgumentsPlan;
  parts: BoundPart[];
  inputs: InputParameter[];
  pipes: Pipe[];
  slots: Slot[];
}

const HOLDERS = { arguments: 'body', body: 'body', query: 'query', param: 'params' } as const;

const field = (holder: unknown, name: string | undefined): unknown =>
  name === undefined
    ? holder
    : isRecord(holder) && !(name in Object.prototype && !Object.hasOwn(holder, name))
      ? holder[name]
      : undefined;

// Values are read from the request, not from the call, so that the method gets what middleware and guards saw.
const fromRequest =
  ({ source, name }: InputParameter): Slot['read'] =>
  (scene) =>
    field(scene.request[HOLDERS[source]], name);

function without(read: Slot['read'], names: string[]): Slot['read'] {
  if (names.length === 0) return read;
  return (...from) =>
    Object.fromEntries(Object.entries(read(...from) as JsonObject).filter(([name]) => !names.includes(name)));
}

function pipeMetadata(parameter: Parameter, metatype = parameter.type): ArgumentMetadata {
  const isInput = parameter.kind === 'input';
  const type = isInput ? (parameter.source === 'arguments' ? 'body' : parameter.source) : 'custom';
  return {
    type,
    metatype,
    data: isInput ? parameter.name : parameter.data,
    schema: parameter.schema,
  } as ArgumentMetadata;
}

function partSlot({ part, parameter }: BoundPart, index: number, plan: ArgumentsPlan): Slot[] {
  const partPlan = plan.parts[index]!;
  // The URL builder has seen to a path parameter that no method parameter takes.
  if (!parameter && part.source === 'param') return [];
  const name = part.kind === 'value' ? part.name : undefined;
  const whole: Slot['read'] = parameter ? fromRequest(parameter) : (_scene, args) => field(args, name);
  const others = plan.parts.flatMap((other) => (other === partPlan ? [] : other.names));
  const read = part.kind === 'object' && part.source === 'arguments' ? without(whole, others) : whole;
  const judge = (value: unknown): Awaitable<Checked> => partPlan.validate(value);
  if (!parameter) return [{ index: -1, read, convert: judge, judge }];

  const isOwnSchema = part.declared === parameter.type || part.declared === parameter.schema;
  const metatype = part.kind === 'object' && isOwnClass(part.declared) ? part.declared : parameter.type;
  const convert = argumentConversion(
    part,
    partPlan,
    parameter.allPipes,
    pipeMetadata(parameter, metatype),
    isOwnSchema || metatype === part.declared,
  );
  return [{ index: parameter.index, read, convert, judge }];
}

function otherSlot(app: NestApp, handler: Handler, parameter: Parameter, pipes: Pipe[]): Slot {
  const { index, data } = parameter;
  const unpiped = unplannedConversion([], pipeMetadata(parameter));
  switch (parameter.kind) {
    case 'context':
      return { index, read: (scene) => (scene.request as { mcp?: unknown }).mcp, convert: unpiped };
    case 'built-in': {
      const extract = builtInParameter(app.config, parameter.paramtype, data);
      const needsResponse = parameter.paramtype === RouteParamtypes.RESPONSE;
      return {
        index,
        read: (scene) => extract(scene.request, needsResponse && scene.response),
        convert: unpiped,
      };
    }
    case 'custom': {
      const convert = unplannedConversion(pipes, pipeMetadata(parameter));
      return {
        index,
        read: (scene) => parameter.factory(data, scene.contextFor(handler)),
        convert: (value, scene) =>
          value === scene.response ? unpiped(value, scene) : andThen(value, (held) => convert(held, scene)),
      };
    }
    case 'input': {
      // A name that an object part covers, or the untyped `@Param()` of a whole path.
      const picked: Slot['read'] = (_scene, _args, input) => field(input, parameter.name);
      const read = parameter.source === 'arguments' ? picked : fromRequest(parameter);
      return { index, read, convert: unplannedConversion(pipes, pipeMetadata(parameter)) };
    }
  }
}

export async function bindParameters(
  app: NestApp,
  handler: Handler,
  options: BindingOptions,
): Promise<Binding> {
  const shared = await enhancersOf(app, handler, 'pipe');
  const parameters: (Parameter & Pick<PipedParameter, 'ownPipes' | 'allPipes'>)[] = [];
  for (const parameter of parametersOf(handler)) {
    const ownPipes = await resolveIn(app, handler.module, 'pipe', parameter.pipes);
    parameters.push({ ...parameter, ownPipes, allPipes: [...shared, ...ownPipes] });
  }
  const inputs = parameters.filter((parameter) => parameter.kind === 'input');
  const parts = argumentParts({ ...options, handler, parameters: inputs });
  const plan = planArguments(
    parts.map(({ part }) => part),
    options,
  );
  const slots = [
    ...parts.flatMap((bound, index) => partSlot(bound, index, plan)),
    ...parameters
      .filter((parameter) => !parts.some((bound) => bound.parameter === parameter))
      .map((parameter) => otherSlot(app, handler, parameter, parameter.allPipes)),
  ];
  return { plan, parts, inputs, slots, pipes: parameters.flatMap((parameter) => parameter.allPipes) };
}

/** The values of the method's parameters, or every fault in the arguments. */
export async function parameterValues(
  { slots }: Binding,
  scene: Scene,
  args: JsonObject,
): Promise<Checked<unknown[]>> {
  const values: unknown[] = [];
  let problems: Problem[] | undefined;
  let input: unknown;
  for (const slot of slots) {
    if (problems && !slot.judge) break;
    const converted = slot.convert(slot.read(scene, args, input), scene);
    const checked = isThenable(converted) ? await converted : (converted as Checked);
    if (!checked.ok) problems = (problems ?? []).concat(checked.problems);
    else if (slot.index >= 0) values[slot.index] = checked.value;
    if (checked.ok && slot === slots[0]) input = checked.value;
  }
  return problems ? { ok: false, problems } : { ok: true, value: values };
}

/** What else is wrong with arguments that are already refused, so that a model can mend all in one try. */
export async function furtherProblems(
  { slots }: Binding,
  scene: Scene,
  args: JsonObject,
): Promise<Problem[]> {
  const verdicts = slots.map(async (slot) => slot.judge?.(slot.read(scene, args, undefined)));
  return (await Promise.allSettled(verdicts)).flatMap((verdict) =>
    verdict.status === 'fulfilled' && verdict.value ? problemsOf(verdict.value) : [],
  );
}
