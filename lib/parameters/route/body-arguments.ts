import type { Handler } from '../../nest/nest-app.js';
import { flatObject } from '../../schema/model/flat-object.js';
import { type BoundDescriptor, LIST_BODY } from '../argument-descriptors.js';
import { swaggerConsumes } from '../swagger.js';
import { documentedWhole } from './documented.js';
import type { RequestReads } from './request-reads.js';
import {
  fieldsDescriptor,
  isIn,
  namesIn,
  OPEN_OBJECT,
  type RouteInput,
  undescribed,
  wholeValue,
  withOpenObject,
} from './route-input.js';

/** The media type of a route that takes only text, such as CSV or XML. */
export function textTypeOf(handler: Handler): string | undefined {
  const consumes = swaggerConsumes(handler);
  return consumes.every((type) => /^text\/[\w.+-]+$|[/+](xml|yaml)$/.test(type)) ? consumes[0] : undefined;
}

/** Adds what describes the body, where no parameter does. `files` are the fields that are described as uploads. */
export function withBody(
  route: RouteInput,
  descriptors: BoundDescriptor[],
  reads: RequestReads,
  files: string[],
): BoundDescriptor[] {
  const parameter = undescribed(route, descriptors, 'body');
  const own = descriptors.filter(isIn('body'));
  const isDescribed =
    own.some(({ descriptor, parameter: taker }) => descriptor.kind === 'object' || (taker && !taker.name)) ||
    descriptors.some(({ descriptor }) => descriptor.source === 'arguments' && descriptor.kind === 'object');
  if (!parameter && (isDescribed || !(route.verbHasBody || route.verb === 'DELETE'))) return descriptors;

  const declared = namesIn(own, 'body');
  const documented = documentedWhole(route.handler, 'body');
  const fields = documented && flatObject(documented.node)?.properties;
  if (documented && !fields) {
    const { node } = documented;
    return [...descriptors, wholeValue('body', node.type === 'array' ? LIST_BODY : 'body', node, true)];
  }
  // Beside `@Body('user')`, an `@ApiBody` that has no `user` describes that field, or nothing.
  if (
    fields &&
    declared.every((name) => name in fields) &&
    Object.keys(fields).some((name) => !files.includes(name))
  ) {
    // Swagger says more of `@Body('name') name` than its missing type does.
    const typed = descriptors.filter((bound) => !isIn('body')(bound) || bound.descriptor.declared !== Object);
    return [
      ...typed,
      fieldsDescriptor('body', '@ApiBody()', documented, [...namesIn(typed, 'body'), ...files]),
    ];
  }

  const textType = textTypeOf(route.handler);
  if (textType)
    return withOpenObject(route, descriptors, 'body', {
      type: 'string',
      description: `The request's body, as ${textType}.`,
    });
  // Many a JSON body is typed as a string.
  if (parameter?.type === String)
    return withOpenObject(route, descriptors, 'body', { anyOf: [OPEN_OBJECT, { type: 'string' }] });
  const mayRead = reads.body || (reads.isPassedOn && route.verbHasBody && own.length === 0 && !fields);
  return parameter || mayRead ? withOpenObject(route, descriptors, 'body') : descriptors;
}
