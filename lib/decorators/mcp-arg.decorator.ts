import { createParamDecorator, type PipeTransform, type Type } from '@nestjs/common';

type Pipe = Type<PipeTransform> | PipeTransform;

/**
 * Describes one argument.
 *
 * @example
 * @McpArg('note', { optional: true, description: 'Shown to the buyer.' }) note?: string
 */
export interface McpArgOptions {
  optional?: boolean;
  description?: string;
}

export type NamedArgument = McpArgOptions & {
  name: string;
  /** The method as it was written. A method decorator, which runs later, may replace it with a wrapper. */
  method?: Function;
};

/** Marks the parameter in Nest's metadata. The value comes from the call, so it gives nothing itself. */
export const namedArgumentMarker = (): undefined => undefined;

const markArgument = createParamDecorator<NamedArgument>(namedArgumentMarker);

/**
 * Takes one argument. It is required unless its options, a default value or a pipe say otherwise.
 *
 * @example
 * getCar(@McpArg('id', ParseIntPipe) id: number) { … }
 */
export function McpArg(name: string, ...rest: [McpArgOptions, ...Pipe[]] | Pipe[]): ParameterDecorator {
  const [first] = rest;
  const hasOptions = typeof first === 'object' && !('transform' in first);
  const pipes = rest.slice(hasOptions ? 1 : 0) as Pipe[];
  return (target, key, index) => {
    const method = Reflect.get(target, key!) as Function | undefined;
    markArgument({ ...(hasOptions && first), name, method }, ...pipes)(target, key, index);
  };
}
