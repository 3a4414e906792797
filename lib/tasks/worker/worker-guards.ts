import type { Gate } from '../../auth/gate.js';
import type { MethodGuards } from '../../auth/method-guards.js';
import { isPassportGuard, withStrategyResult } from '../../auth/passport.js';
import { askAsStranger } from '../../auth/probe-guards.js';
import { type Guard, type GuardStep, isNamed, isThrottler, passesGuards } from '../../enhancers/guards.js';
import { isUsedByApp } from '../../nest/enhancers.js';
import type { Tool } from '../../registry/tool.js';
import { logger } from '../../utils/logger.js';

/** `strategy` runs a Passport guard as if its strategy had given the user. */
type Way = 'run' | 'strategy' | 'skip';

const GIVE_ACT_AS = 'Give `auth.actAs`, which makes one for the user.';

/** The endpoint's login, which the caller has passed, and for which `userOf` stands in. */
async function wayOfEndpoints(gate: Gate, guard: Guard, tool: Tool): Promise<Way> {
  const { app, auth, standIn } = gate;
  if (standIn.isLoginOnly(guard)) return 'skip';
  if (auth.actAs && isUsedByApp(app, guard.type)) return 'run';
  if (isPassportGuard(guard)) return 'strategy';
  const { isLogin, readsCredential } = await askAsStranger(app, [guard], gate.endpoint);
  if (!isLogin && !readsCredential) return 'run';
  if (!auth.actAs) {
    logger.warn(
      `A worker has no credential, so it runs ${tool.name} without ${guard.name}, with the user of \`userOf\`. If that ` +
        `guard sets up more than the user, such as a tenant, give \`auth.actAs\`. If not, add it to \`auth.loginOnly\`.`,
    );
  }
  return 'skip';
}

async function wayOfMethods(gate: Gate, guard: Guard, tool: Tool): Promise<Way> {
  const { auth, standIn, guards } = gate;
  if (auth.actAs) return standIn.isReplaced(guard) ? 'skip' : 'run';
  const isEndpoints =
    standIn.isOwn(guard) || (gate.isOmitted && tool.pipeline.guards.indexOf(guard) < guards.global.length);
  if (isEndpoints && !tool.route) return wayOfEndpoints(gate, guard, tool);
  if (isPassportGuard(guard) && !tool.route) return 'strategy';
  if (standIn.isReplaced(guard)) return 'skip';
  const { isLogin, readsCredential } = await askAsStranger(gate.app, [guard], tool.pipeline.handler);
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
  const { guards } = tool.pipeline;
  const plan = (list: Guard[], wayOf: typeof wayOfMethods): Promise<[Guard, Way][]> =>
    Promise.all(
      list.map(async (guard) => [guard, isThrottler(guard) ? 'skip' : await wayOf(gate, guard, tool)]),
    );
  const endpointOnly = gate.guards.own.filter(
    (_guard, at) => !guards.some((guard) => isNamed(guard, gate.auth.guards![at])),
  );
  const [first, rest] = [await plan(endpointOnly, wayOfEndpoints), await plan(guards, wayOfMethods)];

  return (_channel, { user, ownHeaders }) => {
    const steps = (planned: [Guard, Way][]): (Guard | GuardStep)[] =>
      planned.flatMap<Guard | GuardStep>(([guard, way]) =>
        way === 'skip' ? [] : way === 'strategy' && user ? withStrategyResult(guard, user) : guard,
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
    return [asEndpoint, ...steps(rest)];
  };
}
