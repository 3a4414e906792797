import { enhancersOf, resolveIn } from '../nest/enhancers.js';
import type { Handler, NestApp } from '../nest/nest-app.js';
import { planArguments } from '../schema/input/arguments-plan.js';
import type { ArgumentsOptions, ArgumentsPlan, Checked, JsonObject, Problem } from '../schema/model/types.js';
import { isThenable } from '../utils/values.js';
import { argumentDescriptors, type BoundDescriptor, type DescriptorSources } from './argument-descriptors.js';
import { type InputParameter, type Parameter, parametersOf, type Piped } from './parameters.js';
import type { Pipe } from './pipes.js';
import type { PathParameter } from '../invokers/route/route-path.js';
import type { HandlerContext } from '../enhancers/handler-context.js';
import { argumentResolvers, otherResolver, type ParameterResolver } from './parameter-resolvers.js';

export type BindingOptions = ArgumentsOptions & DescriptorSources;

/** How a call's arguments become a method's parameters. */
export interface Binding {
  plan: ArgumentsPlan;
  parts: BoundDescriptor[];
  inputs: InputParameter[];
  pipes: Pipe[];
  resolvers: ParameterResolver[];
}

/** A `@Param()` DTO may serve several routes, so the path has the last word on which of its fields are wanted. */
function fitToPath(
  { schema, parts: plans }: ArgumentsPlan,
  parts: BoundDescriptor[],
  path: PathParameter[],
): void {
  const strays = parts
    .flatMap(({ descriptor }, at) => (descriptor.source === 'param' ? plans[at]!.names : []))
    .filter((name) => !path.some((segment) => segment.name === name));
  for (const name of strays) delete schema.properties[name];
  const inPath = path.filter(({ required }) => required).map(({ name }) => name);
  const required = new Set([...(schema.required ?? []).filter((name) => !strays.includes(name)), ...inPath]);
  if (schema.required || required.size > 0) schema.required = [...required];
}

/** The compiler notes `Array` and not of what. A named `@Query()` or `@Body()` list is left to the route's own habits. */
function untypedLists(parts: BoundDescriptor[]): string[] {
  return parts.flatMap(({ descriptor, parameter }) => {
    const isOwnList = parameter && (parameter.options || !parameter.name) && parameter.ownPipes.length === 0;
    if (!isOwnList || descriptor.kind !== 'value' || descriptor.declared !== Array || descriptor.hints?.items)
      return [];
    return `${descriptor.label} takes a list of anything. Say of what, with new ParseArrayPipe({ items }).`;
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
  const parts = argumentDescriptors(handler, inputs, options);
  const plan = planArguments(
    parts.map(({ descriptor }) => descriptor),
    options,
  );
  fitToPath(plan, parts, options.pathParameters);
  plan.warnings.push(...untypedLists(parts));
  const others = parameters.filter((parameter) => !parts.some((bound) => bound.parameter === parameter));
  const resolvers = [
    ...argumentResolvers(handler, parts, plan.parts, options.input),
    ...others.map((parameter) => otherResolver(app, handler, parameter)),
  ];
  return { plan, parts, inputs, resolvers, pipes: parameters.flatMap(({ allPipes }) => allPipes) };
}

/** The values of the method's parameters, or every fault in the arguments. */
export async function parameterValues(
  { resolvers }: Binding,
  handlerContext: HandlerContext,
  args: JsonObject,
): Promise<Checked<unknown[]>> {
  const values: unknown[] = [];
  let problems: Problem[] | undefined;
  let input: unknown;
  for (const resolver of resolvers) {
    if (problems && !resolver.plan) break;
    const converted = resolver.convert(resolver.read(handlerContext, args, input), handlerContext);
    const checked = isThenable(converted) ? await converted : (converted as Checked);
    if (!checked.ok) {
      problems = (problems ?? []).concat(checked.problems);
      continue;
    }
    if (resolver.index !== undefined) values[resolver.index] = checked.value;
    if (resolver.isInput) input = checked.value;
  }
  return problems ? { ok: false, problems } : { ok: true, value: values };
}

/** What else is wrong with arguments that are already refused, so that a model can mend all in one try. */
export async function furtherProblems(
  { resolvers }: Binding,
  handlerContext: HandlerContext,
  args: JsonObject,
): Promise<Problem[]> {
  const verdicts = resolvers.map(async (resolver) =>
    resolver.plan?.validate(resolver.read(handlerContext, args, undefined)),
  );
  return (await Promise.allSettled(verdicts)).flatMap((verdict) =>
    verdict.status === 'fulfilled' && verdict.value?.ok === false ? verdict.value.problems : [],
  );
}
