import { type Guard, type GuardStep, isNamed } from '../enhancers/guards.js';
import type { McpAuthOptions } from '../mcp.options.js';
import { isUsedByApp } from '../nest/enhancers.js';
import type { NestApp, Target } from '../nest/nest-app.js';
import type { Caller } from './caller.js';
import { mayLogIn } from './guard-code.js';
import { isPassportGuard, withStrategyResult } from './passport.js';
import { probeGuards } from './probe-guards.js';

/** What is skipped of a guard. `login` skips only a Passport guard's strategy. */
type Skip = 'nothing' | 'login' | 'guard';

function steps(guards: Guard[], skipOf: (guard: Guard) => Skip, { user }: Caller): (Guard | GuardStep)[] {
  return guards.flatMap<Guard | GuardStep>((guard) => {
    const skip = skipOf(guard);
    return skip === 'nothing' ? guard : skip === 'login' ? withStrategyResult(guard, user) : [];
  });
}

const isMarked = ({ loginOnly = [] }: McpAuthOptions, guard: Guard): boolean =>
  loginOnly.some((named) => isNamed(guard, named));

/** Those of `auth.guards` that log in: Passport's and the marked ones, or else those that look for a credential. */
export async function findLogins(
  app: NestApp,
  auth: McpAuthOptions,
  guards: Guard[],
  endpoint: Target,
): Promise<Guard[]> {
  const logins = guards.filter((guard) => isPassportGuard(guard) || isMarked(auth, guard));
  if (logins.length > 0 || auth.authenticate) return logins;
  for (const guard of guards.filter(mayLogIn))
    if ((await probeGuards(app, [guard], endpoint)).readsCredential) logins.push(guard);
  if (logins.length < 2 || auth.actAs) return logins;
  throw new Error(
    `an OAuth token stands in for the login of \`auth.guards\`, which could be any of ${logins.map(({ name }) => name).join(', ')}. ` +
      'Name it in `auth.loginOnly`, so that the others run, or give `auth.actAs`, so that all do.',
  );
}

/** Decides which of the app's guards are skipped, because `auth.replaces` names them or the caller has an OAuth token. */
export class ReplacedGuards {
  /** Whether a caller may come without the credential that the app's own login knows. */
  readonly bypassesAppLogin: boolean;

  constructor(
    private readonly app: NestApp,
    private readonly auth: McpAuthOptions,
    private readonly ownGuards: Guard[],
    /** Those of `ownGuards` that an OAuth token stands in for. */
    private readonly logins: Guard[],
  ) {
    const { actAs, oauth, guards, replaces = [] } = auth;
    this.bypassesAppLogin = Boolean(actAs ?? oauth) || replaces.some((guard) => !guards?.includes(guard));
  }

  isLoginOnly(guard: Guard): boolean {
    return isMarked(this.auth, guard);
  }

  /** Whether it is one of `auth.guards`. */
  isOwn(guard: Guard): boolean {
    return (this.auth.guards ?? []).some((named) => isNamed(guard, named));
  }

  /** Whether this guard, or its Passport strategy, is skipped for a caller whom the endpoint has authenticated. */
  isReplaced(guard: Guard): boolean {
    return this.skipOf(guard) !== 'nothing';
  }

  /** A method's or the endpoint's guards, without the logins that are skipped for this caller. */
  inPlaceOf(guards: Guard[], caller: Caller): (Guard | GuardStep)[] {
    if (!this.auth.replaces || !caller.user) return guards;
    const hasPassed = (guard: Guard): boolean => !caller.oauth && this.isOwn(guard) && this.isReplaced(guard);
    return steps(guards, (guard) => (hasPassed(guard) ? 'guard' : this.skipOf(guard)), caller);
  }

  /** `auth.guards`, or some of them, without the logins that are skipped for a caller with an OAuth token. */
  pastOwnGuards(caller: Caller, guards = this.ownGuards): (Guard | GuardStep)[] {
    return steps(guards, (guard) => this.skipForToken(guard), caller);
  }

  /**
   * Throws where one of these guards, or one of `auth.guards` that an OAuth token gets past, would be skipped whole
   * without being in `loginOnly`. Only its author can know that it checks nothing but the credential.
   */
  assertSkipsOnlyLogins(guards: Guard[], ownGuards = this.ownGuards): void {
    const { oauth } = this.auth;
    const unmarked = (list: Guard[]): Guard | undefined => list.find((guard) => !this.isLoginOnly(guard));
    // Without OAuth, one of `auth.guards` is not really skipped: it runs at the endpoint and against the method.
    const replaced = unmarked(
      guards.filter((guard) => this.skipOf(guard) === 'guard' && (oauth || !this.isOwn(guard))),
    );
    const guard =
      replaced ?? (oauth && unmarked(ownGuards.filter((own) => this.skipForToken(own) === 'guard')));
    if (!guard) return;
    throw new Error(
      `${replaced ? '`auth.replaces` skips' : 'an OAuth token gets past'} ${guard.name}, and with it any role, ban or tenant that it checks. ` +
        `Give \`auth.actAs\`, so that no guard is skipped, or \`auth.loginOnly: [${guard.name}]\` if it does nothing but log in.`,
    );
  }

  private skipOf(guard: Guard): Skip {
    const replaces: unknown[] = this.auth.replaces ?? [];
    if (!replaces.includes(guard.type)) return 'nothing';
    if (this.isLoginOnly(guard)) return 'guard';
    if (this.auth.actAs) return 'nothing';
    return isPassportGuard(guard) ? 'login' : 'guard';
  }

  private skipForToken(guard: Guard): Skip {
    if (this.isLoginOnly(guard)) return 'guard';
    if (!isPassportGuard(guard)) return !this.auth.actAs && this.logins.includes(guard) ? 'guard' : 'nothing';
    // The credential of `actAs` is for the app's login, not for a strategy that only the endpoint has.
    return this.auth.actAs && isUsedByApp(this.app, guard.type) ? 'nothing' : 'login';
  }
}
