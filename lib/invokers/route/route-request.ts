import { maxHeaderSize } from 'node:http';
import type { Encoding } from '../../parameters/argument-descriptors.js';
import type { Binding } from '../../parameters/binding.js';
import type { Form } from '../../parameters/route/form-arguments.js';
import type { ArgumentSource } from '../../schema/input/argument-types.js';
import type { JsonObject, Problem } from '../../schema/model/types.js';
import { cached, isRecord, isScalar, setOwn } from '../../utils/values.js';
import {
  formFields,
  formFile,
  type FormFile,
  MAX_FORM_PARTS,
  multipartBody,
  type RequestBody,
} from './multipart.js';
import { MAX_QUERY_PAIRS, type Query, queryOf } from './route-query.js';
import type { Route } from './route.js';

/** A route's own request for one call. */
export interface RouteRequest {
  url: string;
  body?: RequestBody;
  shaped?: Query['shaped'];
  /** The names in the query whose values have objects that no schema expects. */
  unexpected?: string[];
  /** Those that were given as arguments. */
  headers?: Record<string, string>;
}

export type RequestBuilder = (args: JsonObject, problems: Problem[]) => RouteRequest;

/** Where an argument goes, and under which name. One argument may go to several places. */
interface Destination {
  place: ArgumentSource;
  name: string;
  encoding?: Encoding;
  /** Whether neither a schema nor a pipe of its own says what it may be. */
  isUndescribed?: boolean;
}

/** A call's arguments, sorted by where they go. */
interface Sorted {
  query: [string, unknown][];
  unexpected?: string[];
  fields: JsonObject;
  /** A body that is a list or a text. */
  whole?: unknown;
  files: FormFile[];
  headers?: Record<string, string>;
}

/** What HTTP allows in a header's value, less what Node would read in another encoding. */
const HEADER_VALUE = /^[\t -~]*$/;

function joined(value: unknown, delimiter: string, path: string, problems: Problem[]): string {
  const items: unknown[] = [value].flat();
  if (items.every((item) => isScalar(item) && !String(item).includes(delimiter)))
    return items.join(delimiter);
  problems.push({ path, message: `must have no item with "${delimiter}" in it, which separates them` });
  return '';
}

function addFiles(
  { files }: Sorted,
  { name }: Destination,
  isNamed: boolean,
  value: unknown,
  path: string,
  problems: Problem[],
): void {
  const given: unknown[] = Array.isArray(value) ? value.slice(0, MAX_FORM_PARTS + 1) : [value];
  given.forEach((item, at) => {
    const field =
      !isNamed && isRecord(item) && typeof item.field === 'string' && item.field ? item.field : name;
    const file = formFile(field, item, Array.isArray(value) ? `${path}[${at}]` : path, problems);
    if (file) files.push(file);
  });
}

const SHAPE_KEYWORDS = ['type', '$ref', 'anyOf', 'oneOf', 'allOf', 'enum'];

const hasObject = (value: unknown): boolean =>
  Array.isArray(value) ? value.some(hasObject) : isRecord(value);

function add(
  sorted: Sorted,
  destination: Destination,
  value: unknown,
  path: string,
  problems: Problem[],
): void {
  const { place, name, encoding } = destination;
  let entries: [string, unknown][] = [[name, value]];
  switch (encoding?.as) {
    case 'file':
      return addFiles(sorted, destination, encoding.isNamed, value, path, problems);
    case 'header':
      if (isScalar(value) && HEADER_VALUE.test(String(value)) && String(value).length <= maxHeaderSize)
        (sorted.headers ??= {})[name] = String(value);
      else if (value !== null)
        problems.push({ path, message: 'must be one short line of ASCII text, to be sent as a header' });
      return;
    case 'joined':
      if (value !== null) entries = [[name, joined(value, encoding.delimiter, path, problems)]];
      break;
    case 'json':
      entries = [[name, JSON.stringify(value)]];
      break;
    case 'whole':
      entries = isRecord(value) ? Object.entries(value) : [];
      // Anything else is sent as an object, which the parser lets pass and validation refuses after the guards.
      if (place === 'body' && (Array.isArray(value) || typeof value === 'string')) sorted.whole = value;
      break;
    case undefined:
  }
  for (const [field, held] of entries) {
    if (place === 'body') setOwn(sorted.fields, field, held);
    if (place !== 'query' || held === null) continue;
    sorted.query.push([field, held]);
    if (destination.isUndescribed && hasObject(held)) (sorted.unexpected ??= []).push(field);
  }
}

function formValue(
  value: unknown,
  encoding: Encoding | undefined,
  path: string,
  problems: Problem[],
): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (encoding?.as === 'json') return JSON.stringify(value);
  return encoding?.as === 'joined' && Array.isArray(value)
    ? joined(value, encoding.delimiter, path, problems)
    : value;
}

function formBody(
  { verb }: Route,
  { fields, files }: Sorted,
  { readsBrackets, encodings }: Form,
  problems: Problem[],
): RequestBody | undefined {
  const pairs: [string, string][] = [];
  for (const [name, given] of Object.entries(fields)) {
    const before = pairs.length;
    const value = formValue(given, encodings.get(name), name, problems);
    for (const pair of formFields(name, value, readsBrackets)) if (pairs.push(pair) > MAX_FORM_PARTS) break;
    // In an update it means "clear this", which would be lost in silence.
    if (pairs.length === before && verb !== 'POST')
      problems.push({ path: name, message: 'must not be null or empty, which a form cannot say' });
  }
  if (pairs.length + files.length <= MAX_FORM_PARTS) return multipartBody(pairs, files);
  problems.push({
    path: '',
    message: `must fit in a form, which holds at most ${MAX_FORM_PARTS} values and files`,
  });
  return undefined;
}

function plainBody({ fields, whole }: Sorted, textType: string | undefined): RequestBody {
  if (typeof whole === 'string' && textType) return { type: textType, chunks: [Buffer.from(whole)] };
  return {
    type: 'application/json',
    chunks: [Buffer.from(JSON.stringify(Array.isArray(whole) ? whole : fields))],
  };
}

/** Where each argument goes, and where those go that no descriptor names. */
function destinationsOf(
  route: Route,
  { descriptors, plan, inputs }: Binding,
): [Map<string, Destination[]>, ArgumentSource | undefined] {
  const inPath = new Set(route.path.parameters.map(({ name }) => name));
  const destinations = new Map([...inPath].map((name): [string, Destination[]] => [name, []]));
  let openPlace: ArgumentSource | undefined;
  descriptors.forEach(({ descriptor: { source, kind }, encoding, parameter }, at) => {
    const { names, renamed, open } = plan.parameters[at]!;
    // `input` may describe what the route reads from `@Req()`. The argument of `session` goes nowhere.
    const isInput = source === 'arguments' && kind === 'object';
    const place = isInput ? (route.verbHasBody ? 'body' : 'query') : source;
    if (open) openPlace = place;
    for (const name of names) {
      if (inPath.has(name) && (isInput || place === 'param')) continue;
      const named = isInput ? inputs.find((input) => input.name === name) : undefined;
      const argument = renamed.get(name) ?? name;
      const known = cached(destinations, argument, () => []);
      const schema = Object(plan.schema.properties[argument]) as object;
      const isUntyped =
        kind === 'value' &&
        !parameter?.ownPipes.length &&
        !SHAPE_KEYWORDS.some((keyword) => keyword in schema);
      const isUndescribed = isUntyped || encoding?.as === 'whole';
      if (!known.some((other) => other.place === place))
        known.push({ place: named?.source ?? place, name, encoding, isUndescribed });
    }
  });
  return [destinations, openPlace];
}

/** Sorts the flat arguments back into the route's path, query, headers and body. */
export function requestBuilder(route: Route, binding: Binding, readsBodyOfGet: boolean): RequestBuilder {
  const { inputs, form, textType } = binding;
  const [destinations, openPlace] = destinationsOf(route, binding);
  const hasBody =
    form !== undefined ||
    openPlace === 'body' ||
    inputs.some(({ source }) => source === 'body') ||
    [...destinations.values()].some((known) => known.some(({ place }) => place === 'body'));
  if (hasBody && !readsBodyOfGet && (route.verb === 'GET' || route.verb === 'HEAD')) {
    throw new Error(`this platform reads no body of a ${route.verb}. Take the arguments with @Query().`);
  }

  return (args, problems) => {
    const sorted: Sorted = { query: [], fields: {}, files: [] };
    for (const [name, value] of Object.entries(args)) {
      const known = destinations.get(name) ?? (openPlace ? [{ place: openPlace, name }] : []);
      // A `@Param()` DTO may have fields that this path does not.
      if (known.length === 1 && known[0]!.place === 'param')
        problems.push({ path: name, message: 'is not an argument' });
      for (const destination of known) add(sorted, destination, value, name, problems);
    }
    const query = queryOf(sorted.query);
    const url = route.path.fill(args, problems) + (query?.text ?? '');
    if (!query || url.length > maxHeaderSize) {
      const limits = `${maxHeaderSize} bytes and ${MAX_QUERY_PAIRS} values`;
      problems.push({ path: '', message: `must fit in a URL, which holds at most ${limits}` });
    }
    const isForm = form && (sorted.files.length > 0 || !form.isGuessed);
    const body = isForm
      ? formBody(route, sorted, form, problems)
      : hasBody
        ? plainBody(sorted, textType)
        : undefined;
    return { url, body, shaped: query?.shaped, unexpected: sorted.unexpected, headers: sorted.headers };
  };
}
