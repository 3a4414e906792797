import type { Gate } from '../../auth/gate.js';
import { codeOf, setsUpMoreThanUser } from '../../auth/guard-code.js';
import type { MethodGuards } from '../../auth/method-guards.js';
import { isPassportGuard, withStrategyResult } from '../../auth/passport.js';
import { probeGuards } from '../../auth/probe-guards.js';
import { type Guard, type GuardStep, isNamed, isThrottler, passesGuards } from '../../enhancers/guards.js';
import { isUsedByApp } from '../../nest/enhancers.js';
import type { Tool } from '../../registry/tool.js';

/** `strategy` runs a Passport guard as if its strategy had given the user. */
type Mode = 'run' | 'strategy' | 'skip';

const GIVE_ACT_AS = 'Give `auth.actAs`, which makes one for the user.';

/** A method that lacked what its login sets up, such as a tenant, might see every tenant's rows. */
function assertOnlyLogsIn(name: string, code: string, fix: string): void {
  if (!setsUpMoreThanUser(code)) return;
  throw new Error(
    `${name} sets up more than the user, and a task's worker has no credential to run it with. ${fix}`,
  );
}

/** How a worker treats one of the endpoint's guards. The caller has passed its login, and `userOf` replaces it. */
async function modeOfEndpointGuard(gate: Gate, guard: Guard): Promise<Mode> {
  const { app, auth, replacedGuards } = gate;
  if (replacedGuards.isLoginOnly(guard)) return 'skip';
  if (auth.actAs && isUsedByApp(app, guard.type)) return 'run';
  if (isPassportGuard(guard)) return 'strategy';
  const { isLogin, readsCredential } = await probeGuards(app, [guard], gate.endpoint);
  if (!isLogin && !readsCredential) return 'run';
  const fix = `Give \`auth.actAs\` for the app's own login, or \`auth.loginOnly: [${guard.name}]\` if tasks need only the user.`;
  if (!auth.actAs) throw new Error(`${guard.name} needs a credential, and a task's worker has none. ${fix}`);
  assertOnlyLogsIn(guard.name, codeOf(guard), fix);
  return 'skip';
}

async function modeOfMethodGuard(gate: Gate, guard: Guard, tool: Tool): Promise<Mode> {
  const { auth, replacedGuards, guards } = gate;
  if (auth.actAs) return replacedGuards.isReplaced(guard) ? 'skip' : 'run';
  const isEndpoints =
    replacedGuards.isOwn(guard) ||
    (gate.isOmitted && tool.pipeline.guards.indexOf(guard) < guards.global.length);
  if (isEndpoints && !tool.route) return modeOfEndpointGuard(gate, guard);
  if (isPassportGuard(guard) && !tool.route) return 'strategy';
  if (replacedGuards.isReplaced(guard)) return 'skip';
  const { isLogin, readsCredential } = await probeGuards(gate.app, [guard], tool.pipeline.handler);
  if (!isLogin || !readsCredential) return 'run';
  throw new Error(`${guard.name} needs a credential, and a task's worker has none. ${GIVE_ACT_AS}`);
}

/**
 * Works out, at boot, the guards that a task passes again on a worker: all but the throttlers, which have counted
 * the call, and the logins that want the caller's own credential.
 */
export async function workerGuards(gate: Gate, tool: Tool): Promise<MethodGuards> {
  if (tool.route && gate.authenticates && !gate.auth.actAs)
    throw new Error(`a route needs a credential, and a task's worker has none. ${GIVE_ACT_AS}`);
  if (!gate.auth.actAs) assertOnlyLogsIn('`auth.authenticate`', String(gate.auth.authenticate), GIVE_ACT_AS);
  const { guards } = tool.pipeline;
  const { storesOpenAt } = gate;
  const plan = (list: Guard[], modeOf: typeof modeOfMethodGuard): Promise<[Guard, Mode][]> =>
    Promise.all(
      list.map(async (guard) => [guard, isThrottler(guard) ? 'skip' : await modeOf(gate, guard, tool)]),
    );
  const endpointOnly = gate.guards.own.filter(
    (_guard, at) => !guards.some((guard) => isNamed(guard, gate.auth.guards![at])),
  );
  const [first, rest] = [
    await plan(endpointOnly, modeOfEndpointGuard),
    await plan(guards, modeOfMethodGuard),
  ];

  return (_channel, { user, ownHeaders }) => {
    const steps = (planned: [Guard, Mode][]): (Guard | GuardStep)[] =>
      planned.flatMap<Guard | GuardStep>(([guard, mode]) =>
        mode === 'skip' ? [] : mode === 'strategy' && user ? withStrategyResult(guard, user) : guard,
      );
    const asEndpoint: GuardStep = async (handlerContext, target) => {
      const { request } = handlerContext;
      const before: unknown = request.user;
      request.user ??= user;
      const verdict = await passesGuards(steps(first), handlerContext, target);
      // After `actAs`, the app's own login says who the user is.
      if (ownHeaders) request.user = before;
      return verdict;
    };
    return [...steps(rest.slice(0, storesOpenAt)), asEndpoint, ...steps(rest.slice(storesOpenAt))];
  };
}
