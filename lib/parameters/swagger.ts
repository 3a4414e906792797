// Reads what `@nestjs/swagger`'s decorators left, without importing it.
import type { Handler } from '../nest/nest-app.js';
import { resolveLazy } from '../schema/dto/reflection.js';
import type { ArgumentSource } from '../schema/input/argument-types.js';
import type { JsonSchema } from '../schema/model/types.js';

interface Typed {
  type?: unknown;
  isArray?: boolean;
}

export interface SwaggerParameter extends Typed {
  name?: string;
  in: string;
  required?: boolean;
  description?: string;
  schema?: JsonSchema;
  style?: string;
  explode?: boolean;
  /** Swagger 2's `style`, which `@dataui/crud` writes. */
  collectionFormat?: string;
  /** By media type, in place of `schema`. */
  content?: Record<string, { schema?: JsonSchema }>;
}

interface SwaggerOperation {
  summary?: string;
  description?: string;
  operationId?: string;
  deprecated?: boolean;
  tags?: string[];
}

const LOCATIONS = { arguments: 'body', body: 'body', query: 'query', param: 'path', header: 'header' };

const read = <T>(name: string, target: object): T | undefined =>
  Reflect.getMetadata(`swagger/${name}`, target) as T | undefined;

export const swaggerOperation = (handler: Handler): SwaggerOperation =>
  read<SwaggerOperation>('apiOperation', handler.method) ?? {};

export function swaggerDescription(handler: Handler): string | undefined {
  const { summary, description } = swaggerOperation(handler);
  return [...new Set([summary, description])].filter(Boolean).join('\n\n') || undefined;
}

/** The controller's `@ApiTags`, and then the method's. */
export function swaggerTags(handler: Handler): string[] {
  const tags = [handler.type, handler.method].flatMap(
    (holder) => read<unknown[]>('apiUseTags', holder) ?? [],
  );
  return [...new Set([...tags, ...(swaggerOperation(handler).tags ?? [])])].filter(
    (tag) => typeof tag === 'string',
  );
}

/** Whether `@ApiExcludeEndpoint` or `@ApiExcludeController` keeps the route out of Swagger's document. */
export function isHiddenFromSwagger({ type, method }: Handler): boolean {
  return Boolean(
    read<{ disable: boolean }>('apiExcludeEndpoint', method)?.disable ||
    read<boolean[]>('apiExcludeController', type)?.[0],
  );
}

/** The media types of `@ApiConsumes`. */
export function swaggerConsumes({ type, method }: Handler): string[] {
  return read<string[]>('apiConsumes', method) ?? read<string[]>('apiConsumes', type) ?? [];
}

/** The method's come first, and may repeat the controller's. */
export function swaggerParameters(
  { type, method }: Handler,
  source: ArgumentSource | 'header',
): SwaggerParameter[] {
  return [
    ...(read<SwaggerParameter[]>('apiParameters', method) ?? []),
    ...(read<SwaggerParameter[]>('apiParameters', type) ?? []),
    ...(source === 'header' ? (read<SwaggerParameter[]>('apiHeaders', type) ?? []) : []),
  ].filter((parameter) => parameter.in === LOCATIONS[source]);
}

export function swaggerParameter(
  handler: Handler,
  source: ArgumentSource,
  name?: string,
): SwaggerParameter | undefined {
  return swaggerParameters(handler, source).find((parameter) => (parameter.name || undefined) === name);
}

/** The class that a decorator's `type` names, which may be given lazily, and whether it is a list of them. */
export function swaggerType(typed: Typed | undefined): { type: unknown; isArray: boolean } {
  const type = resolveLazy(typed?.type);
  return Array.isArray(type) ? { type: type[0], isArray: true } : { type, isArray: typed?.isArray ?? false };
}

/** The type of the successful response, where just one is documented. */
export function swaggerResponse(handler: Handler): Typed | undefined {
  const successes = Object.entries(read<Record<string, Typed>>('apiResponse', handler.method) ?? {})
    .filter(([status, response]) => status.startsWith('2') && response.type)
    .map(([, response]) => response);
  const [first] = successes;
  return successes.every(({ type, isArray }) => type === first!.type && isArray === first!.isArray)
    ? first
    : undefined;
}
