// Adds the arguments that a route takes without declaring them. None of these has a parameter: it is written into the
// request, and the route's own pipes validate what they read from there.
import { argumentNames } from '../../schema/input/arguments-plan.js';
import { compileDescriptor } from '../../schema/input/compiled-descriptor.js';
import { DocumentedSchema } from '../../schema/input/documented-schema.js';
import { flatObject } from '../../schema/model/flat-object.js';
import { flatten } from '../../schema/model/schema-node.js';
import type { BoundDescriptor } from '../argument-descriptors.js';
import { swaggerParameter } from '../swagger.js';
import { textTypeOf, withBody } from './body-arguments.js';
import { documentedQuery, documentedWhole, queryEncoding } from './documented.js';
import { type Form, withForm } from './form-arguments.js';
import { type RequestReads, requestReads } from './request-reads.js';
import {
  fieldsDescriptor,
  isIn,
  namesIn,
  OPEN_OBJECT,
  type RouteInput,
  undescribed,
  withOpenObject,
} from './route-input.js';

export interface RouteArguments {
  descriptors: BoundDescriptor[];
  form?: Form;
  textType?: string;
}

/** A class without decorators says as little as an interface, unless a whitelist would strip all of it anyway. */
function isFieldless({ descriptor, parameter }: BoundDescriptor): boolean {
  if (!parameter || descriptor.source === 'param' || descriptor.pipe?.validatorOptions.whitelist)
    return false;
  const { node } = compileDescriptor(descriptor);
  const { properties, $notes } =
    descriptor.kind === 'object' ? node : flatten(node.properties![descriptor.name]!);
  return $notes?.owner !== undefined && Object.keys(properties ?? {}).length === 0;
}

/** Takes out the descriptors that do not describe what is sent, so that the steps below describe it. */
function usableDescriptors(
  { handler, input }: RouteInput,
  descriptors: BoundDescriptor[],
): BoundDescriptor[] {
  return descriptors.flatMap((bound): BoundDescriptor[] => {
    const { descriptor, parameter } = bound;
    if (descriptor.declared === input) return [bound];
    if (descriptor.kind === 'object') return isFieldless(bound) ? [] : [bound];
    if (isFieldless(bound))
      return [{ descriptor: { ...descriptor, declared: new DocumentedSchema(OPEN_OBJECT) } }];
    // The parameter receives text, such as `a,b`, and not the list that the argument is.
    const isText =
      descriptor.source === 'query' && queryEncoding(swaggerParameter(handler, 'query', parameter?.name));
    return isText ? [] : [bound];
  });
}

function withQuery(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
): BoundDescriptor[] {
  const declared = namesIn(descriptors, 'query');
  const described = descriptors.filter(({ descriptor }) => descriptor.source === 'arguments');
  const known = [...declared, ...described.flatMap(({ descriptor }) => argumentNames(descriptor))];
  const added = documentedQuery(route.handler).filter(
    (bound) => !known.includes(namesIn([bound], 'query')[0]!),
  );
  const hasWhole = descriptors.some((bound) => isIn('query')(bound) && bound.descriptor.kind === 'object');
  const whole = hasWhole || described.length > 0 ? undefined : documentedWhole(route.handler, 'query');
  if (whole && flatObject(whole.node))
    added.push(fieldsDescriptor('query', '@ApiQuery()', whole, [...declared, ...namesIn(added, 'query')]));
  if (added.length > 0) return [...descriptors, ...added];

  const mayRead = reads.query || (reads.isPassedOn && !route.verbHasBody && declared.length === 0);
  const isOpen = undescribed(route, descriptors, 'query') ?? (mayRead && !hasWhole && described.length === 0);
  return isOpen ? withOpenObject(route, descriptors, 'query') : descriptors;
}

/** Completes the descriptors that a route's parameters declare. */
export async function routeArguments(
  route: RouteInput,
  declared: BoundDescriptor[],
): Promise<RouteArguments> {
  const { handler, parameters, interceptors, verbHasBody } = route;
  const reads = requestReads(handler, parameters, interceptors);
  const descriptors = withQuery(route, usableDescriptors(route, declared), reads);
  const asForm = verbHasBody && (await withForm(route, descriptors, reads));
  if (asForm) return asForm;
  const takesString = undescribed(route, descriptors, 'body')?.type === String;
  return {
    descriptors: withBody(route, descriptors, reads, []),
    textType: textTypeOf(handler) ?? (takesString ? 'text/plain' : undefined),
  };
}
