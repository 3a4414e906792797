import { endpointCheckNames, guardNames } from '../auth/check-names.js';
import { isPassportGuard } from '../auth/passport.js';
import type { Operation, ServerRuntime } from '../call/operation.js';
import type { Registry } from '../registry/registry.js';
import { list } from '../schema/model/wording.js';
import { logger } from '../utils/logger.js';
import type { McpServer } from './mcp-server.js';

const MIN_SECRET_LENGTH = 32;
/** With more methods than this, their lines are logged at debug level. */
const MAX_MAPPED_LINES = 50;
const MAX_NAMES = 10;

const listed = (names: string[]): string => names.join(', ') || 'none';

const namesOf = (operations: Operation[]): string =>
  list(
    operations.map(({ name }) => name),
    MAX_NAMES,
  );

function logSkipped({ skipped }: Registry, path: string): void {
  if (skipped.length === 0) return;
  const routes = skipped.map((route) => `${route.method} ${route.path}`);
  const count =
    skipped.length === 1 ? '1 route that cannot be a tool' : `${skipped.length} routes that cannot be tools`;
  logger.warn(
    `${path} skipped ${count}: ${list(routes, MAX_NAMES)}. McpService.skippedRoutes() has the reasons.`,
  );
  skipped.forEach(({ handler, reason }, at) =>
    logger.debug(`Skipped {${routes[at]}} of ${handler}: ${reason}`),
  );
}

/** The warnings about single methods. Past the first few, they are counted and logged at debug level. */
function methodWarnings({ tools, operations }: Registry, isLarge: boolean): string[] {
  const warn = ({ pipeline }: Operation, warnings: string[]): string[] =>
    warnings.map((warning) => `${pipeline.handler.label}: ${warning}`);
  const warnings = [...tools.values()].flatMap((tool) => warn(tool, tool.warnings));
  const seen = new Set<string>();
  for (const operation of operations) {
    const unseen = operation.pipeline.binding.plan.warnings.filter(
      (warning) => !seen.has(warning) && seen.add(warning),
    );
    warnings.push(...warn(operation, unseen));
  }
  const rest = isLarge ? warnings.splice(MAX_NAMES) : [];
  for (const warning of rest) logger.debug(warning);
  return rest.length > 0
    ? [...warnings, `${rest.length} more warnings about single methods are logged at debug level.`]
    : warnings;
}

function serverWarnings(
  { gate, options }: ServerRuntime,
  operations: Operation[],
  path: string,
  open: Operation[],
): string[] {
  const warnings: string[] = [];
  const unlistable = operations.filter(
    ({ permissions, pipeline }) => permissions.length > 0 && !pipeline.guards.some(isPassportGuard),
  );
  const needingUser = operations.filter(({ mayLackUser }) => mayLackUser);
  if (needingUser.length > 0) {
    warnings.push(
      `A guard did not admit a request without a credential, but may be no login, so a call of ${namesOf(needingUser)} needs request.user. Set \`auth\` to say who may call.`,
    );
  }
  if (open.length > 0) {
    warnings.push(
      `Anyone who reaches ${path} can call ${namesOf(open)}. Set \`auth\`, or \`auth: false\` if that is meant.`,
    );
  }
  if (!gate.identifies && unlistable.length > 0) {
    warnings.push(
      `${path} identifies nobody, so unless a guard of their own logs in, these need permissions and can never be listed: ${namesOf(unlistable)}. Set \`auth\`.`,
    );
  }
  const ownerless = operations.filter(({ keyed, pipeline }) => keyed && pipeline.guards.length === 0);
  if (!gate.identifies && !options.callerIdOf && ownerless.length > 0) {
    warnings.push(
      `${path} identifies nobody, and an idempotency key needs an owner, so these will refuse: ${namesOf(ownerless)}. Set \`auth\` or \`callerIdOf\`.`,
    );
  }
  if (operations.length === 0 && !options.toolsOf) {
    warnings.push(
      `${path} serves nothing. Put @McpTool on a method of a class that is among a module's providers or controllers, or set \`routes\`.`,
    );
  }
  if (options.secret && options.secret.length < MIN_SECRET_LENGTH) {
    warnings.push(`\`secret\` is short enough to guess. Use ${MIN_SECRET_LENGTH} or more random characters.`);
  }
  return warnings;
}

/** One line for each method, as Nest logs one for each route, and then what deserves a warning. */
export function logServer({ runtime, registry }: McpServer, path: string, open: Operation[]): void {
  const { gate } = runtime;
  const operations = registry.operations;
  const endpointChecks = endpointCheckNames(gate);
  const authentication = endpointChecks.length > 0 ? `auth: ${listed(endpointChecks)}; ` : '';
  const isLarge = operations.length > MAX_MAPPED_LINES;
  for (const { kind, name, pipeline, permissions } of operations) {
    const guards = guardNames(gate, pipeline.guards);
    const checks = `${authentication}guards: ${listed(guards)}; permissions: ${listed(permissions)}`;
    logger[isLarge ? 'debug' : 'log'](
      `Mapped {${path}, ${name}} ${kind} to ${pipeline.handler.label} (${checks})`,
    );
  }

  if (isLarge) {
    const { tools, resources, prompts } = registry;
    const counts = `${tools.size} tools, ${resources.size} resources and ${prompts.size} prompts`;
    logger.log(`Mapped ${counts} at ${path} (${authentication}each is logged at debug level)`);
  }
  logSkipped(registry, path);

  const warnings = [...methodWarnings(registry, isLarge), ...serverWarnings(runtime, operations, path, open)];
  for (const warning of warnings) logger.warn(warning);
}
