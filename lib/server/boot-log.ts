import { isPassportGuard } from '../auth/passport.js';
import type { Operation } from '../call/operation.js';
import { logger } from '../utils/logger.js';
import type { McpServer } from './mcp-server.js';

const MIN_SECRET_LENGTH = 32;

const listed = (names: string[]): string => names.join(', ') || 'none';
const namesOf = (operations: Operation[]): string => listed(operations.map(({ name }) => name));

/** One line for each method, as Nest logs one for each route, and then what deserves a warning. */
export function logServer({ runtime, registry }: McpServer, path: string, open: Operation[]): void {
  const { gate, options } = runtime;
  const operations = registry.operations;
  const endpointChecks = [
    ...(gate.oauth ? ['OAuth'] : []),
    ...gate.guards.own.map((guard) => guard.name),
    ...(gate.auth.authenticate ? ['authenticate()'] : []),
  ];
  const authentication = endpointChecks.length > 0 ? `auth: ${listed(endpointChecks)}; ` : '';
  for (const { kind, name, pipeline, permissions } of operations) {
    const guards = pipeline.guards.map(
      (guard) => guard.name + (gate.standIn.isReplaced(guard) ? ' (replaced)' : ''),
    );
    const checks = `${authentication}guards: ${listed(guards)}; permissions: ${listed(permissions)}`;
    logger.log(`Mapped {${path}, ${name}} ${kind} to ${pipeline.handler.label} (${checks})`);
  }

  const warn = ({ pipeline }: Operation, warnings: string[]): string[] =>
    warnings.map((warning) => `${pipeline.handler.label}: ${warning}`);
  const warnings = [...registry.tools.values()].flatMap((tool) => warn(tool, tool.warnings));
  const seen = new Set<string>();
  for (const operation of operations) {
    const unseen = operation.pipeline.binding.plan.warnings.filter(
      (warning) => !seen.has(warning) && seen.add(warning),
    );
    warnings.push(...warn(operation, unseen));
  }
  const unlistable = operations.filter(
    ({ permissions, pipeline }) => permissions.length > 0 && !pipeline.guards.some(isPassportGuard),
  );
  const needingUser = operations.filter(({ needsUser }) => needsUser);
  if (needingUser.length > 0) {
    warnings.push(
      `A guard failed on a request without a credential, so a call of ${namesOf(needingUser)} needs request.user. Set \`auth\` to say who may call.`,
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
  if (operations.length === 0) {
    warnings.push(
      `${path} serves nothing. Put @McpTool on a method of a class that is among a module's providers or controllers.`,
    );
  }
  if (options.secret && options.secret.length < MIN_SECRET_LENGTH) {
    warnings.push(`\`secret\` is short enough to guess. Use ${MIN_SECRET_LENGTH} or more random characters.`);
  }
  for (const warning of warnings) logger.warn(warning);
}
