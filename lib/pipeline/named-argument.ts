import * as nest from '@nestjs/common';
import type { Enhancer } from '../nest/enhancers.js';
import type { Handler } from '../nest/nest-app.js';
import type { Class, JsonSchema, ValuePart } from '../schema/types.js';
import type { InputParameter } from './parameters.js';
import { swaggerParameter, swaggerType } from './swagger.js';

/** What Nest's own pipes keep of their settings. */
interface StockPipe {
  options?: { optional?: boolean; items?: Class };
  enumType?: Record<string, unknown>;
  defaultValue?: unknown;
}

type Reading = Partial<Pick<ValuePart, 'declared' | 'hints'>>;

const SWAGGER_TYPES = new Map<unknown, Reading>([
  ['string', { declared: String }],
  ['number', { declared: Number }],
  ['integer', { declared: Number, hints: { type: 'integer' } }],
  ['boolean', { declared: Boolean }],
]);

function enumReading(enumType: Record<string, unknown> = {}): Reading {
  // A numeric enum also maps its numbers back to its names.
  const values = Object.values(enumType).filter((value) => typeof enumType[value as string] !== 'number');
  const isOf = (type: string): boolean => values.every((value) => typeof value === type);
  return { declared: isOf('number') ? Number : isOf('string') ? String : Object, hints: { enum: values } };
}

const PARSERS: [Function | undefined, (pipe: StockPipe) => Reading][] = [
  [nest.ParseIntPipe, () => SWAGGER_TYPES.get('integer')!],
  [nest.ParseFloatPipe, () => ({ declared: Number })],
  [nest.ParseBoolPipe, () => ({ declared: Boolean })],
  [nest.ParseUUIDPipe, () => ({ declared: String, hints: { format: 'uuid' } })],
  [nest.ParseDatePipe, () => ({ declared: Date })],
  [nest.ParseEnumPipe, (pipe) => enumReading(pipe.enumType)],
  [nest.ParseArrayPipe, (pipe) => ({ declared: pipe.options?.items ? [pipe.options.items] : Array })],
];

function swaggerReading(handler: Handler, parameter: InputParameter): Reading & { required?: boolean } {
  const documented = swaggerParameter(handler, parameter.source, parameter.name);
  if (!documented) return {};
  const { type, isArray } = swaggerType(documented);
  const reading = SWAGGER_TYPES.get(type) ?? {
    declared: typeof type === 'function' ? (type as Class) : undefined,
  };
  const { description, schema, required } = documented;
  const hints: JsonSchema = {
    ...(!isArray && reading.hints),
    ...schema,
    ...(description && { description }),
  };
  return {
    declared: isArray ? [(reading.declared as Class | undefined) ?? String] : reading.declared,
    hints,
    required,
  };
}

/** Works out one argument's type from its parameter, and from the pipes and Swagger decorators on it. */
export function namedArgumentPart(
  handler: Handler,
  parameter: InputParameter & { name: string },
  pipes: Enhancer<nest.PipeTransform>[],
): ValuePart {
  const { source, name, label, options } = parameter;
  const swagger = swaggerReading(handler, parameter);
  const hints: JsonSchema = {
    ...swagger.hints,
    ...(options?.description && { description: options.description }),
  };
  const hasDefault = parameter.index >= handler.method.length;
  let required = options ? !options.optional && !hasDefault : (swagger.required ?? false);
  let declared = swagger.declared ?? (parameter.type as Class | undefined) ?? Object;
  let filled = options?.optional ?? false;

  for (const { instance } of pipes) {
    const pipe = instance as StockPipe | undefined;
    const read = PARSERS.find(([type]) => type && pipe instanceof type)?.[1];
    if (read) {
      const reading = read(pipe!);
      declared = reading.declared!;
      Object.assign(hints, reading.hints);
      required = !filled && !pipe!.options?.optional;
      break;
    }
    if (instance instanceof nest.DefaultValuePipe) {
      hints.default = pipe!.defaultValue;
      filled = true;
      required = false;
    } else if (!(instance instanceof nest.ValidationPipe) && (source === 'param' || source === 'query')) {
      // The parameter's type is what the app's pipe makes of the text, such as an entity for its id.
      declared = swagger.declared ?? String;
      break;
    }
  }
  if (source === 'param' && declared === Object) declared = String;
  return { kind: 'value', source, name, label, required, hints, declared: parameter.schema ?? declared };
}
