import type {
  ClientCapabilities,
  CreateMessageRequestParamsBase,
  CreateMessageResult,
  LoggingLevel,
  Root,
} from '@modelcontextprotocol/server';
import type { Unchecked } from './mcp-request.js';
import type { Class } from './schema/model/types.js';

/**
 * The person's answer to `context.elicit`.
 *
 * @example
 * if (answer.action === 'accept') console.log(answer.content.reason);
 */
export type McpElicitation<T> =
  { action: 'accept'; content: T } | { action: 'decline' | 'cancel'; content?: undefined };

/**
 * Names a question to the client. Without a key, questions are told apart by their order.
 *
 * @example
 * await context.elicit(ConfirmDto, 'Sell it?', { key: 'confirm' });
 */
export interface McpQuestionOptions {
  key?: string;
}

// A class, not an interface: a decorated parameter can then be typed with it under `isolatedModules` and SWC.
/**
 * The running call. Methods take it with `@McpCtx()`; guards and interceptors find it at `request.mcp`.
 *
 * @example
 * report(@McpCtx() context: McpContext) {
 *   return this.reports.build(context.user, { signal: context.signal });
 * }
 */
export abstract class McpContext<User = Unchecked, Request = Unchecked> {
  abstract readonly source: 'mcp';
  /** The server's key in `servers`, or `'default'`. */
  abstract readonly server: string;
  /** The name of the tool, resource or prompt. */
  abstract readonly tool: string;
  abstract readonly user: User;
  abstract readonly permissions: readonly string[];
  /** The request that the guards saw, which holds the arguments in `body`, `params` and `query`. */
  abstract readonly request: Request;
  /** Aborts on a timeout, at the end of a shutdown, and when a 2026-07-28 client cancels a call that has no key. */
  abstract readonly signal: AbortSignal;
  /** Groups calls. It may come from the caller, so it must never grant anything. */
  abstract readonly sessionId: string;
  abstract readonly idempotencyKey: string | undefined;
  /** What a 2026-07-28 client says it can do. Empty for a 2025 client. */
  abstract readonly clientCapabilities: ClientCapabilities;
  /** Sends progress where the client asked for it, and does nothing otherwise. */
  abstract readonly reportProgress: (update: { progress: number; total?: number; message?: string }) => void;
  /** Sends a log message to the client, where it takes them. */
  abstract readonly log: (level: LoggingLevel, data: unknown) => void;
  /** Asks the person. The method ends here and runs again from its start once they have answered. */
  abstract readonly elicit: <T>(
    form: Class<T>,
    message: string,
    options?: McpQuestionOptions,
  ) => Promise<McpElicitation<T>>;
  /** Asks the client's model, in the way that `elicit` asks the person. */
  abstract readonly sample: (
    request: CreateMessageRequestParamsBase,
    options?: McpQuestionOptions,
  ) => Promise<CreateMessageResult>;
  /** Asks for the client's roots, in the way that `elicit` asks the person. */
  abstract readonly listRoots: (options?: McpQuestionOptions) => Promise<Root[]>;
}
