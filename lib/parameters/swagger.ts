// Reads what `@nestjs/swagger`'s decorators left, without importing it.
import type { Handler } from '../nest/nest-app.js';
import type { ArgumentSource, JsonSchema } from '../schema/model/types.js';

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
}

const LOCATIONS = { arguments: 'body', body: 'body', query: 'query', param: 'path' };

const read = <T>(name: string, target: object): T | undefined =>
  Reflect.getMetadata(`swagger/${name}`, target) as T | undefined;

export function swaggerDescription(handler: Handler): string | undefined {
  const operation = read<{ summary?: string; description?: string }>('apiOperation', handler.method);
  return [...new Set([operation?.summary, operation?.description])].filter(Boolean).join('\n\n') || undefined;
}

export function swaggerParameter(
  handler: Handler,
  source: ArgumentSource,
  name?: string,
): SwaggerParameter | undefined {
  return [handler.method, handler.type]
    .flatMap((holder) => read<SwaggerParameter[]>('apiParameters', holder) ?? [])
    .find((parameter) => parameter.in === LOCATIONS[source] && (parameter.name || undefined) === name);
}

/** The class that a decorator's `type` names, which may be given lazily, and whether it is a list of them. */
export function swaggerType(typed: Typed | undefined): { type: unknown; isArray: boolean } {
  const given = typed?.type;
  const type = typeof given === 'function' && !given.prototype ? (given as () => unknown)() : given;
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
