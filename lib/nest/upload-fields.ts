// Nest's upload interceptors keep the names of their fields in closures, and leave no metadata.
import type { NestInterceptor } from '@nestjs/common';
import { attempt, isRecord } from '../utils/values.js';
import { closureOf } from './closure.js';
import type { Enhancer } from './enhancers.js';

/** A field that takes files. One without a name takes them under any. */
export interface UploadField {
  name?: string;
  isList: boolean;
  maxCount?: number;
}

type NamedFields = { name: string; maxCount?: number }[];

const ofFields = (fields: NamedFields): UploadField[] =>
  fields.map(({ name, maxCount }) => ({ name, maxCount, isList: maxCount !== 1 }));

/** Runs the interceptor with a fake Multer, which records the fields and throws before anything is read. */
function multerFields(interceptor: NestInterceptor): UploadField[] | undefined {
  let found: UploadField[] | undefined;
  const stop = (fields: UploadField[]): never => {
    found = fields;
    throw new Error('The fields are known.');
  };
  const multer = {
    single: (name: string) => stop([{ name, isList: false }]),
    array: (name: string, maxCount?: number) => stop([{ name, isList: true, maxCount }]),
    fields: (fields: NamedFields) => stop(ofFields(fields)),
    any: () => stop([{ isList: true }]),
    none: () => stop([]),
  };
  const probe = Object.create(interceptor, { multer: { value: multer } }) as NestInterceptor;
  const http = { getRequest: () => ({}), getResponse: () => ({}) };
  void Promise.allSettled([
    attempt(() => probe.intercept({ switchToHttp: () => http } as never, undefined as never)),
  ]);
  return found;
}

/** The interceptors of `@nestjs/platform-fastify` have no Multer to fake, so their closure is read. */
async function fastifyFields(interceptor: NestInterceptor): Promise<UploadField[] | undefined> {
  const { spec, fieldName } = await closureOf(Reflect.get(interceptor, 'intercept'), ['spec', 'fieldName']);
  if (typeof fieldName === 'string') return [{ name: fieldName, isList: false }];
  if (!isRecord(spec)) return undefined;
  if (!Array.isArray(spec.fields)) return [{ isList: true }];
  return ofFields(spec.fields as NamedFields).map((field) =>
    spec.strategy === 'ARRAY' ? { ...field, isList: true } : field,
  );
}

function readerOf(held: unknown): typeof multerFields | typeof fastifyFields | undefined {
  if (!isRecord(held) || typeof held.intercept !== 'function') return undefined;
  if (Object.hasOwn(held, 'multer')) return multerFields;
  return Object.hasOwn(held, 'adapterHost') && Object.hasOwn(held, 'options') ? fastifyFields : undefined;
}

/** The fields of `FileInterceptor()` and its like, also where one of the app's interceptors wraps it. */
export async function uploadFields(
  interceptors: Enhancer<NestInterceptor>[],
): Promise<UploadField[] | undefined> {
  let fields: UploadField[] | undefined;
  for (const { instance } of interceptors) {
    const inner = Object.entries(instance ?? {}).filter(([name]) => /interceptor/i.test(name));
    for (const held of [instance, ...inner.map(([, value]) => value as unknown)]) {
      const own = await readerOf(held)?.(held as NestInterceptor);
      if (own) fields = [...(fields ?? []), ...own];
    }
  }
  return fields;
}
