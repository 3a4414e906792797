import { createHash } from 'node:crypto';
import { type Handler, moduleClass } from '../../nest/nest-app.js';
import { swaggerOperation } from '../../parameters/swagger.js';
import { MAX_GENERATED_TOOL_NAME } from '../../schema/portable/client-limits.js';
import { classStem, nameWords } from '../../utils/name-words.js';
import { cached } from '../../utils/values.js';

/** A route that needs a name. */
export interface UnnamedRoute {
  handler: Handler;
  method: string;
  path: string;
  version: string | undefined;
  /** The name that `@McpTools()` gives it. */
  preferred: string | undefined;
}

type Qualifier = (name: string, route: UnnamedRoute) => string;

const joined = (...texts: string[]): string => texts.flatMap(nameWords).join('_');
const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 4);
const prefixed = (name: string, prefix: string): string =>
  `${name}_`.startsWith(`${prefix}_`) ? name : joined(prefix, name);

/** Keeps the end, where the method says what it does. */
function shortened(name: string): string {
  if (name.length <= MAX_GENERATED_TOOL_NAME) return name;
  const start = `${name.slice(0, 14).replace(/_$/, '')}_${digest(name)}_`;
  return start + name.slice(start.length - MAX_GENERATED_TOOL_NAME).replace(/^_/, '');
}

function plainName({ handler, method, path }: UnnamedRoute): string {
  return (
    joined(swaggerOperation(handler).operationId ?? '') ||
    (joined(handler.key) ? joined(classStem(handler.type), handler.key) : joined(method, path))
  );
}

/** The ways to tell routes of the same name apart, in the order in which they are tried. */
const QUALIFIERS: Qualifier[] = [
  (name, route) => (route.preferred ? plainName(route) : name),
  (name, { version }) => (version ? joined(name, `v${version.replace(/^v/i, '')}`) : name),
  (name, { handler }) => prefixed(name, classStem(moduleClass(handler.module))),
  (name, { handler }) => prefixed(name, classStem(handler.type)),
  (name, { method }) => joined(name, method),
  (name, { path }) => joined(name, path),
  (name, { method, path, handler }) => joined(name, digest(`${method} ${path} ${handler.label}`)),
];

/**
 * Names each route. Those that would share a name, with each other or with one of `taken`, are all qualified in the
 * same way, so that the order of imports never decides which route a name means.
 */
export function nameRoutes(routes: UnnamedRoute[], taken: Set<string>): Map<UnnamedRoute, string> {
  const names = new Map(routes.map((route) => [route, route.preferred ?? plainName(route)]));
  for (const qualify of QUALIFIERS) {
    const byName = new Map<string, UnnamedRoute[]>();
    for (const [route, name] of names) cached(byName, name, () => []).push(route);
    const clashes = [...byName].filter(([name, rivals]) => rivals.length > 1 || taken.has(name));
    if (clashes.length === 0) break;
    for (const [name, rivals] of clashes) {
      const qualified = rivals.map((route) => qualify(name, route));
      if (rivals.length > 1 && new Set(qualified).size === 1) continue;
      rivals.forEach((route, at) => names.set(route, qualified[at]!));
    }
  }
  for (const [route, name] of names) if (name !== route.preferred) names.set(route, shortened(name));
  return names;
}
