// Decorators do not say what a method reads from `@Req()`, so its source is searched. A wrong guess costs one optional
// argument, and decides nothing about access.
import type { NestInterceptor } from '@nestjs/common';
import type { Enhancer } from '../../nest/enhancers.js';
import type { Handler } from '../../nest/nest-app.js';
import { nestMetadata, RouteParamtypes } from '../../nest/nest-internals.js';
import { nameWords } from '../../utils/name-words.js';
import type { Parameter } from '../parameters.js';

/** What a route takes from its request other than through `@Query()`, `@Body()` and `@UploadedFile()`. */
export interface RequestReads {
  query: boolean;
  body: boolean;
  files: 'one' | 'many' | undefined;
  /** The request goes to code that cannot be seen, which may read anything. */
  isPassedOn: boolean;
}

const PASSED_ON = '*';

/** The properties that a method reads from one of its parameters. */
function propertiesRead(source: string, index: number): string[] {
  const [head = '', list = ''] = /^[^(]*\(([^()]*)\)/.exec(source) ?? [];
  const parameter = list.split(/,(?![^{]*\})/)[index]?.trim() ?? '';
  if (parameter.startsWith('{')) return parameter.includes('...') ? [PASSED_ON] : parameter.split(/\W+/);
  if (!/^\w+$/.test(parameter) || list.includes('...')) return [PASSED_ON];
  const uses = new RegExp(
    String.raw`(?:\{([\w\s,:]*)\}\s*=\s*)?(?<![\w$]|[\w)\]?]\.)${parameter}\b(?:\??\.raw\b)?(?:(?:\??\.|\[['"])(\w+))?`,
    'g',
  );
  return [...source.slice(head.length).matchAll(uses)].flatMap(
    ([, pattern, property]) => property ?? pattern?.split(/\W+/) ?? PASSED_ON,
  );
}

function readsOfParameter(handler: Handler, parameter: Parameter): string[] {
  if (parameter.kind === 'custom') return String(parameter.factory).match(/\b(query|body|files?)\b/g) ?? [];
  if (parameter.kind !== 'built-in') return [];
  if (parameter.paramtype === RouteParamtypes.REQUEST)
    return propertiesRead(String(handler.method), parameter.index);
  if (parameter.paramtype === RouteParamtypes.FILE) return ['file'];
  if (parameter.paramtype === RouteParamtypes.FILES) return ['files'];
  return parameter.paramtype === RouteParamtypes.RAW_BODY ? ['body'] : [];
}

/** The fields of a body or query that the method itself names, as a hint where nothing else describes them. */
export function fieldsRead(
  handler: Handler,
  place: 'body' | 'query',
  parameter: Parameter | undefined,
): string[] {
  const source = String(handler.method);
  // `@fastify/multipart` keeps a form's text in `file.fields`.
  const holder = place === 'body' ? '(?:body|fields)' : 'query';
  const reads = new RegExp(
    String.raw`\{([\w\s,]*)\}\s*=\s*\w+\.${holder}\b(?![.?])|\w\.${holder}\??\.(\w+)\b(?!\()`,
    'g',
  );
  const ofRequest = [...source.matchAll(reads)].flatMap(([, pattern, name]) => name ?? pattern!.split(/\W+/));
  const names = [...ofRequest, ...(parameter ? propertiesRead(source, parameter.index) : [])];
  return [...new Set(names)].filter((name) => /^\w+$/.test(name) && !(name in Array.prototype));
}

/** Passport's local strategy reads the body, and leaves only `user` to the method. */
function logsInByGuard({ method, key }: Handler): boolean {
  const guards = nestMetadata<{ name?: string }[]>('guard', method) ?? [];
  return guards.some(
    (guard) => /local/i.test(guard?.name ?? '') || /log_?in|sign_?in|authenticate|^(get)?token/i.test(key),
  );
}

/** `interceptors` are the controller's and the method's own. */
export function requestReads(
  handler: Handler,
  parameters: Parameter[],
  interceptors: Enhancer<NestInterceptor>[],
): RequestReads {
  const read = new Set(parameters.flatMap((parameter) => readsOfParameter(handler, parameter)));
  const has = (...names: string[]): boolean => names.some((name) => read.has(name));
  const isUpload = ({ name }: { name: string }): boolean =>
    nameWords(name).some((word) => /^(files?|upload|multipart)$/.test(word));
  const takesOneFile = has('file', 'isMultipart') || (has(PASSED_ON) && interceptors.some(isUpload));
  return {
    query: has('query') || (has('url', 'originalUrl') && /searchParams/i.test(String(handler.method))),
    body: has('body', 'rawBody') || logsInByGuard(handler),
    files: has('files', 'parts', 'saveRequestFiles') ? 'many' : takesOneFile ? 'one' : undefined,
    isPassedOn: has(PASSED_ON) || interceptors.some(({ type }) => /\.query\b/.test(String(type))),
  };
}
