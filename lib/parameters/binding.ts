import { enhancersOf, resolveIn } from '../nest/enhancers.js';
import type { Handler, NestApp } from '../nest/nest-app.js';
import { planArguments } from '../schema/input/arguments-plan.js';
import type { ArgumentsOptions, ArgumentsPlan, Checked, JsonObject, Problem } from '../schema/model/types.js';
import { isThenable } from '../utils/values.js';
import { argumentParts, type BoundPart, type PartSources } from './argument-descriptors.js';
import { type InputParameter, type Parameter, parametersOf, type Piped } from './parameters.js';
import type { Pipe } from './pipes.js';
import type { PathParameter } from '../invokers/route/route-path.js';
import type { Scene } from '../enhancers/handler-context.js';
import { argumentSlots, otherSlot, type Slot } from './parameter-resolvers.js';

export type BindingOptions = ArgumentsOptions & PartSources;

/** How a call's arguments become a method's parameters. */
export interface Binding {
  plan: ArgumentsPlan;
  parts: BoundPart[];
  inputs: InputParameter[];
  pipes: Pipe[];
  slots: Slot[];
}

/** A `@Param()` DTO may serve several routes, so the path has the last word on which of its fields are wanted. */
function fitToPath({ schema, parts: plans }: ArgumentsPlan, parts: BoundPart[], path: PathParameter[]): void {
  const strays = parts
    .flatMap(({ part }, at) => (part.source === 'param' ? plans[at]!.names : []))
    .filter((name) => !path.some((segment) => segment.name === name));
  for (const name of strays) delete schema.properties[name];
  const inPath = path.filter(({ required }) => required).map(({ name }) => name);
  const required = new Set([...(schema.required ?? []).filter((name) => !strays.includes(name)), ...inPath]);
  if (schema.required || required.size > 0) schema.required = [...required];
}

/** The compiler notes `Array` and not of what. A named `@Query()` or `@Body()` list is left to the route's own habits. */
function untypedLists(parts: BoundPart[]): string[] {
  return parts.flatMap(({ part, parameter }) => {
    const isOwnList = parameter && (parameter.options || !parameter.name) && parameter.ownPipes.length === 0;
    if (!isOwnList || part.kind !== 'value' || part.declared !== Array || part.hints?.items) return [];
    return `${part.label} takes a list of anything. Say of what, with new ParseArrayPipe({ items }).`;
  });
}

export async function bindParameters(
  app: NestApp,
  handler: Handler,
  options: BindingOptions,
): Promise<Binding> {
  const shared = await enhancersOf(app, handler, 'pipe');
  const parameters: Piped<Parameter>[] = [];
  for (const parameter of parametersOf(handler)) {
    const ownPipes = await resolveIn(app, handler.module, 'pipe', parameter.pipes);
    parameters.push({ ...parameter, ownPipes, allPipes: [...shared, ...ownPipes] });
  }
  const inputs = parameters.filter((parameter) => parameter.kind === 'input');
  const parts = argumentParts(handler, inputs, options);
  const plan = planArguments(
    parts.map(({ part }) => part),
    options,
  );
  fitToPath(plan, parts, options.pathParameters);
  plan.warnings.push(...untypedLists(parts));
  const others = parameters.filter((parameter) => !parts.some((bound) => bound.parameter === parameter));
  const slots = [
    ...argumentSlots(handler, parts, plan.parts, options.input),
    ...others.map((parameter) => otherSlot(app, handler, parameter)),
  ];
  return { plan, parts, inputs, slots, pipes: parameters.flatMap(({ allPipes }) => allPipes) };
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
    if (problems && !slot.plan) break;
    const converted = slot.convert(slot.read(scene, args, input), scene);
    const checked = isThenable(converted) ? await converted : (converted as Checked);
    if (!checked.ok) {
      problems = (problems ?? []).concat(checked.problems);
      continue;
    }
    if (slot.index !== undefined) values[slot.index] = checked.value;
    if (slot.isInput) input = checked.value;
  }
  return problems ? { ok: false, problems } : { ok: true, value: values };
}

/** What else is wrong with arguments that are already refused, so that a model can mend all in one try. */
export async function furtherProblems(
  { slots }: Binding,
  scene: Scene,
  args: JsonObject,
): Promise<Problem[]> {
  const verdicts = slots.map(async (slot) => slot.plan?.validate(slot.read(scene, args, undefined)));
  return (await Promise.allSettled(verdicts)).flatMap((verdict) =>
    verdict.status === 'fulfilled' && verdict.value?.ok === false ? verdict.value.problems : [],
  );
}
