import type { ModuleRef } from '@nestjs/core';
import type { NestApp } from './nest/nest-app.js';
import type { Awaitable } from './utils/values.js';

/** One server's queue. It carries ids only: all else about a task is in the store. */
export interface TaskQueue {
  add(taskId: string): Promise<unknown>;
  /** Stops taking tasks at once, and disconnects after `drained`, since a running call may yet queue one. */
  close(drained: Promise<void>): Promise<void>;
}

export interface TaskQueueHost {
  /** The server's key in `servers`. */
  server: string;
  /** How long after a worker's last sign of life its tasks are delivered again. */
  leaseMs: number;
  /** Runs a task. One for which it rejects is delivered again later. */
  work(this: void, taskId: string): Promise<void>;
}

/**
 * Runs tasks on workers. `bullmqRunner` gives one.
 *
 * @example
 * const taskRunner: McpTaskRunner = bullmqRunner({ connection, userOf: (id) => ({ id }) });
 */
export interface McpTaskRunner {
  userOf(callerId: string, moduleRef: ModuleRef): Awaitable<unknown>;
  /** Called at boot in an app without HTTP, which has no router to send a task's request through. */
  addRouter(app: NestApp): Promise<void>;
  open(host: TaskQueueHost): TaskQueue;
}
