import type { Handler } from '../nest/nest-app.js';
import { planArguments } from '../schema/arguments-plan.js';
import type { ArgumentPart, Class, DeclaredSchema, ObjectPart, ValuePart } from '../schema/types.js';
import { namedArgumentPart } from './named-argument.js';
import type { InputParameter } from './parameters.js';
import { isOwnClass, type Pipe, stockSettings } from './pipes.js';
import type { PathParameter } from './route-path.js';
import { swaggerParameter, swaggerType } from './swagger.js';

/** A route's body that is a list travels as this argument, as a list result does. */
export const LIST_BODY = 'items';

export interface PipedParameter extends InputParameter {
  ownPipes: Pipe[];
  allPipes: Pipe[];
}

export interface PartSources {
  handler: Handler;
  parameters: PipedParameter[];
  pathParameters: PathParameter[];
  input: DeclaredSchema | undefined;
  /** An argument that is wanted though no parameter may take it. */
  extra: string | undefined;
}

/** A part of the arguments, and the parameter that takes it, where one does. */
export interface BoundPart {
  part: ArgumentPart;
  parameter?: PipedParameter;
}

function wholePart(
  handler: Handler,
  parameter: PipedParameter,
  input?: DeclaredSchema,
): ArgumentPart | undefined {
  const { source, label, type } = parameter;
  const pipe = stockSettings(parameter.allPipes);
  const documented = swaggerType(swaggerParameter(handler, source));
  if (!input && source === 'body' && type === Array) {
    const part = namedArgumentPart(handler, { ...parameter, name: LIST_BODY }, parameter.ownPipes);
    const declared =
      part.declared === Array && isOwnClass(documented.type) ? [documented.type] : part.declared;
    return { ...part, declared: declared as ValuePart['declared'], required: true };
  }
  const declared = input ?? parameter.schema ?? [pipe?.expectedType, type, documented.type].find(isOwnClass);
  if (declared) {
    const name = typeof declared === 'function' ? ` ${(declared as Class).name}` : '';
    return { kind: 'object', source, label: label + name, declared, pipe };
  }
  if (source === 'param') return undefined;
  const isVague = type === Object || type === undefined;
  throw new Error(
    isVague
      ? `the type of ${label} leaves no metadata (an interface, a union, \`any\`, or no emitDecoratorMetadata). ` +
          'Type it with a DTO class that is imported as a value, or pass a schema as `input`.'
      : `${label} is a ${(type as Class).name}, and arguments need names. Wrap it in a DTO class` +
          (handler.isRoute ? '.' : ", or mark it with @McpArg('name')."),
  );
}

/** Splits a method's arguments into parts: whole objects first, then each name that none of them covers. */
export function argumentParts({
  handler,
  parameters,
  pathParameters,
  input,
  extra,
}: PartSources): BoundPart[] {
  const wholes = parameters.filter((parameter) => !parameter.name);
  const overridden =
    input &&
    (wholes.find(({ source }) => source === 'body') ?? wholes.find(({ source }) => source !== 'param'));
  const bound: BoundPart[] = wholes.flatMap((parameter) => {
    const part = wholePart(handler, parameter, parameter === overridden ? input : undefined);
    return part ? [{ part, parameter }] : [];
  });
  if (input && !overridden)
    bound.push({ part: { kind: 'object', source: 'arguments', label: '`input`', declared: input } });

  const objects = bound.map(({ part }) => part).filter((part): part is ObjectPart => part.kind === 'object');
  const covers = (part: ObjectPart, name: string): boolean =>
    planArguments([part], { unknownArguments: 'strip' }).parts[0]!.names.includes(name);
  const isCovered = (source: string | undefined, name: string): boolean =>
    objects.some(
      (part) => (!source || part.source === source || part.source === 'arguments') && covers(part, name),
    );
  const isTaken = (source: string | undefined, name: string): boolean =>
    isCovered(source, name) ||
    bound.some(
      ({ part }) => part.kind === 'value' && part.name === name && (!source || part.source === source),
    );

  for (const parameter of parameters) {
    const { name, source } = parameter;
    const inPath = pathParameters.find((candidate) => candidate.name === name);
    if (!name || (source === 'param' && (!inPath || inPath.isWildcard))) continue;
    // Without `input`, a name in both the DTO and an `@McpArg` is claimed twice, which the plan refuses.
    if ((handler.isRoute || input) && isCovered(source, name)) continue;
    const part = namedArgumentPart(handler, { ...parameter, name }, parameter.ownPipes);
    const required = source === 'param' ? inPath!.required : part.required;
    bound.push({ part: { ...part, required, pipe: stockSettings(parameter.allPipes) }, parameter });
  }
  for (const { name, required } of pathParameters) {
    if (isTaken('param', name)) continue;
    const parameter = {
      kind: 'input',
      index: -1,
      type: String,
      pipes: [],
      source: 'param',
      label: `the path's :${name}`,
    } as const;
    bound.push({ part: { ...namedArgumentPart(handler, { ...parameter, pipes: [], name }, []), required } });
  }
  if (extra && !isTaken(undefined, extra)) {
    bound.push({
      part: {
        kind: 'value',
        source: 'arguments',
        label: '`session`',
        name: extra,
        required: false,
        declared: String,
      },
    });
  }
  return bound;
}
