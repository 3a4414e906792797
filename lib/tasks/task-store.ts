import { setTimeout as sleep } from 'node:timers/promises';
import type { Reader } from '../call/reader.js';
import { withStoreTimeout } from '../store/limits.js';
import type { McpStore } from '../store/mcp-store.js';
import type { Quota } from '../store/quota.js';
import { CANCELLED_IN_QUEUE, ended, OUTCOME_UNKNOWN } from './task-endings.js';
import {
  callKeyOf,
  decodeCall,
  decodeState,
  encodeCall,
  encodeState,
  stateKeyOf,
  type TaskCall,
  type TaskState,
} from './task-record.js';

/** A task that runs in this process. */
export interface LocalRun {
  /** Makes it read its record now, and not at its next tick. */
  sync(): Promise<void>;
}

const SLOWEST_TICK_MS = 500;

/** The tasks of one server, across the processes that share the store. Each method rejects where the store fails. */
export class TaskStore {
  readonly local = new Map<string, LocalRun>();
  /** How often a running task reads its record. */
  readonly tickMs: number;

  constructor(
    private readonly store: McpStore,
    private readonly quota: Quota,
    readonly leaseMs: number,
  ) {
    this.tickMs = Math.min(leaseMs / 4, SLOWEST_TICK_MS);
  }

  /** Returns `false` if the caller's share has no room for it. */
  async create(id: string, call: TaskCall, state: TaskState): Promise<boolean> {
    const text = encodeCall(id, call);
    const ttlMs = state.expiresAt - state.createdAt;
    const reservation = await this.quota.reserve(call.reader.owner, text.length);
    if (!reservation?.use(text.length, ttlMs)) return false;
    const writes = [
      this.store.set(callKeyOf(id), text, ttlMs),
      this.store.set(stateKeyOf(id), encodeState(state), ttlMs),
    ];
    await withStoreTimeout(Promise.all(writes));
    return true;
  }

  /** Counts a result against the caller's share, and says whether it fits. */
  async charge({ owner }: Reader, bytes: number, { expiresAt }: TaskState): Promise<boolean> {
    // The work is done, so a caller whose share has filled up since may still pass it by this result.
    return (await this.quota.reserve(owner, -Infinity))!.use(bytes, expiresAt - Date.now());
  }

  async callOf(id: string): Promise<TaskCall | undefined> {
    const text = await withStoreTimeout(this.store.get(callKeyOf(id)));
    return text === undefined ? undefined : decodeCall(id, text);
  }

  /** Gives the state after `change`, which may be called more than once and returns nothing to leave it as it is. */
  async update(
    id: string,
    change: (state: TaskState) => TaskState | undefined,
  ): Promise<TaskState | undefined> {
    const key = stateKeyOf(id);
    for (;;) {
      const text = await withStoreTimeout(this.store.get(key));
      const state = text === undefined ? undefined : decodeState(text);
      const next = state && !state.end && change(state);
      if (!next) return state;
      const record = { value: encodeState(next), ttlMs: next.expiresAt - Date.now() };
      if (await withStoreTimeout(this.store.swap(key, text!, record))) return next;
    }
  }

  hasLapsed(id: string, { run }: TaskState): boolean {
    return run !== undefined && run.leaseUntil < Date.now() && !this.local.has(id);
  }

  /** Ends a task whose process has died, unless a worker will run it again. */
  async read(id: string): Promise<TaskState | undefined> {
    const seen = await this.update(id, () => undefined);
    if (!seen || !this.hasLapsed(id, seen) || (seen.isRepeatable && !seen.isCancelling)) return seen;
    // After an outage of the store, or with clocks that disagree, a process that is alive renews within this time.
    await sleep(3 * this.tickMs);
    return this.update(id, (state) =>
      state.run?.leaseUntil === seen.run!.leaseUntil ? ended(state, OUTCOME_UNKNOWN) : undefined,
    );
  }

  /** Ends a queued task, and asks a running one to stop. */
  async cancel(id: string): Promise<TaskState | undefined> {
    const state = await this.update(id, (found) =>
      found.run ? { ...found, isCancelling: true } : ended(found, CANCELLED_IN_QUEUE),
    );
    await this.local.get(id)?.sync();
    return state;
  }

  /** Hands the method the answers to its open questions, and ignores all others. */
  async answer(id: string, responses: Record<string, unknown>): Promise<void> {
    await this.update(id, (state) => {
      const open = Object.entries(state.questions ?? {});
      const answered = open.filter(([key]) => Object.hasOwn(responses, key));
      if (answered.length === 0) return undefined;
      return {
        ...state,
        updatedAt: Date.now(),
        questions: Object.fromEntries(open.filter((entry) => !answered.includes(entry))),
        answers: { ...state.answers, ...Object.fromEntries(answered.map(([key]) => [key, responses[key]])) },
      };
    });
    await this.local.get(id)?.sync();
  }

  async delete(id: string): Promise<void> {
    await withStoreTimeout(
      Promise.all([this.store.delete(stateKeyOf(id)), this.store.delete(callKeyOf(id))]),
    );
  }
}
