import { type Caller, permissionsOf } from '../auth/caller.js';
import { isPermitted } from '../auth/refusals.js';
import type { Operation, ServerRuntime } from '../call/operation.js';
import type { Exchange } from '../http/exchange.js';
import { resolveIn } from '../nest/enhancers.js';
import { type Guard, isNamed, passesGuards } from '../enhancers/guards.js';
import { serviceContext } from '../enhancers/service-context.js';
import { type Answer, members, resultAnswer } from '../protocol/answer.js';

export type Lister = (exchange: Exchange, caller: Caller) => Promise<Answer>;
export type ListGuards = (operation: Operation) => Guard[];

/** A list guard judges the methods that it guards. One that the app uses nowhere was meant for the list alone, and judges all. */
export async function listGuardsOf(server: ServerRuntime, operations: Operation[]): Promise<ListGuards> {
  const named: unknown[] = server.options.listGuards ?? [];
  const { modules, home } = server.app;
  const isUsedElsewhere = (reference: unknown): boolean =>
    [...modules.values()].some((module) => module !== home && module.injectables.has(reference as Function));
  const unattached = named.filter(
    (reference) =>
      !isUsedElsewhere(reference) &&
      !operations.some(({ pipeline }) => pipeline.guards.some((guard) => isNamed(guard, reference))),
  );
  const forAll = await resolveIn(server.app, server.app.home, 'guard', unattached);
  return ({ pipeline }) => [
    ...pipeline.guards.filter((guard) => named.some((reference) => isNamed(guard, reference))),
    ...forAll,
  ];
}

/** The hints of revision 2026-07-28 on how long, and for whom, an answer may be kept. */
export function cacheHints(server: ServerRuntime, dependsOnCaller: boolean): object {
  return {
    ttlMs: server.options.listTtlMs ?? 0,
    cacheScope: dependsOnCaller || server.gate.identifies ? 'private' : 'public',
  };
}

/** Answers one of the list methods with the operations that the caller may use. */
export function lister(
  server: ServerRuntime,
  field: string,
  operations: Operation[],
  listGuards: ListGuards,
): Lister {
  const entries = operations.map((operation) => ({ operation, guards: listGuards(operation) }));
  const dependsOnCaller = entries.some(
    ({ operation, guards }) => operation.permissions.length > 0 || guards.length > 0,
  );
  const hints = `,${members(cacheHints(server, dependsOnCaller))}`;
  const join = (listed: Operation[]): string => listed.map((operation) => operation.listing).join(',');
  let whole: string | undefined;

  return async (exchange, caller) => {
    const held = dependsOnCaller ? await permissionsOf(server.options, caller, exchange.request) : [];
    const listed = [];
    for (const { operation, guards } of entries) {
      if (!isPermitted(caller, held, operation.permissions)) continue;
      const deciding = server.gate.withoutReplaced(guards, caller);
      if (deciding.length > 0) {
        const handlerContext = serviceContext(server.app, exchange, { args: {}, durable: false });
        if (!(await passesGuards(deciding, handlerContext, operation.pipeline.handler).catch(() => false)))
          continue;
      }
      listed.push(operation);
    }
    const json = listed.length === operations.length ? (whole ??= join(operations)) : join(listed);
    return resultAnswer(`"${field}":[${json}]${exchange.modern ? hints : ''}`);
  };
}
