import { types } from 'node:util';
import { authOptions } from '../auth/gate.js';
import type { McpAuthOptions, McpOptions, McpServerOptions, McpToolSearchOptions } from '../mcp.options.js';
import { isHeaderArgument } from '../parameters/route/header-arguments.js';
import { checkAt } from '../utils/boot-error.js';
import {
  checkOptions,
  DURATION,
  FLAG,
  FUNCTION,
  isFunction,
  isFunctionOrRecord,
  isName,
  listOf,
  NAMES,
  OBJECT,
  POSITIVE,
  type Rule,
  TEXT,
} from '../utils/option-rules.js';
import { isRecord, withoutUndefined } from '../utils/values.js';

function isOrigin(value: unknown): boolean {
  if (typeof value !== 'string' || value === '') return false;
  return value === '*' || (!value.includes('*') && (!value.includes('://') || URL.canParse(value)));
}

const SYNC_FUNCTION: Rule = [
  'a function that is not async',
  (value) => isFunction(value) && !types.isAsyncFunction(value),
];
const GUARDS = listOf('guards, none of them undefined', isFunctionOrRecord);

const SERVER_RULES: Record<keyof McpServerOptions, Rule> = {
  name: TEXT,
  version: TEXT,
  instructions: TEXT,
  auth: ['false, a function or an object', (value) => value === false || isFunctionOrRecord(value)],
  permissionsOf: FUNCTION,
  callerIdOf: SYNC_FUNCTION,
  tenantOf: SYNC_FUNCTION,
  routes: ['true, false or a function', (value) => typeof value === 'boolean' || isFunction(value)],
  headerArguments: listOf(
    "names of headers, other than the caller's credential and those that HTTP or MCP sets",
    isHeaderArgument,
  ),
  toolsOf: FUNCTION,
  filter: FUNCTION,
  include: listOf('modules', isFunctionOrRecord),
  listGuards: GUARDS,
  endpointDecorators: listOf('decorators', isFunction),
  unknownArguments: ["'reject' or 'strip'", (value) => value === 'reject' || value === 'strip'],
  allowedOrigins: listOf("whole origins or host names, or ['*'] for all", isOrigin),
  maxBodyBytes: POSITIVE,
  maxResultBytes: POSITIVE,
  maxResultChars: POSITIVE,
  toolSearch: ['true, false or an object', (value) => typeof value === 'boolean' || isRecord(value)],
  timeoutMs: POSITIVE,
  listTtlMs: DURATION,
  subscriptions: ['false or an object', (value) => value === false || isRecord(value)],
  forwardQueryParams: NAMES,
  manifest: FLAG,
  explorer: ['true, false or { guards }', (value) => typeof value === 'boolean' || isRecord(value)],
  debug: FLAG,
  redact: NAMES,
  reveal: NAMES,
  onCall: FUNCTION,
  store: ['memoryStore() or redisStore(client)', (value) => isRecord(value) && isFunction(value.swap)],
  storeLimits: OBJECT,
  idempotency: OBJECT,
  tasks: OBJECT,
  taskRunner: ['bullmqRunner(…)', (value) => isRecord(value) && isFunction(value.open)],
  secret: ['a string that is not empty', isName],
};

const MODULE_RULES: Record<keyof McpOptions, Rule> = {
  ...SERVER_RULES,
  servers: [
    'an object with one or more servers',
    (value) => isRecord(value) && Object.keys(value).length > 0,
  ],
  shutdownTimeoutMs: DURATION,
  metadata: FUNCTION,
};

const AUTH_RULES: Record<keyof McpAuthOptions, Rule> = {
  guards: GUARDS,
  authenticate: FUNCTION,
  permissions: NAMES,
  actAs: FUNCTION,
  loginOnly: GUARDS,
  replaces: listOf('guard classes', isFunction),
  oauth: ['externalIssuer(…) or builtInIssuer(…)', (value) => isRecord(value) && isFunction(value.start)],
};

const IDEMPOTENCY_RULES: Record<keyof NonNullable<McpServerOptions['idempotency']>, Rule> = {
  ttlMs: POSITIVE,
  leaseMs: POSITIVE,
  waitMs: DURATION,
};

const SEARCH_RULES: Record<keyof McpToolSearchOptions, Rule> = { pinned: NAMES, rank: FUNCTION };

const TASK_RULES: Record<keyof NonNullable<McpServerOptions['tasks']>, Rule> = {
  ttlMs: POSITIVE,
  leaseMs: POSITIVE,
};

const SUBSCRIPTION_RULES: Record<keyof Exclude<McpServerOptions['subscriptions'], false | undefined>, Rule> =
  {
    max: POSITIVE,
    maxPerCaller: POSITIVE,
    recheckMs: POSITIVE,
  };

// An empty list would show the app's internals to every caller, in production too.
const EXPLORER_RULES: Record<string, Rule> = {
  guards: ['a list of one or more guards', (value) => GUARDS[1](value) && (value as unknown[]).length > 0],
};

const NOT_FROM_FACTORY = 'Pass it to forRoot or forRootAsync itself.';
const ELSEWHERE = {
  path: NOT_FROM_FACTORY,
  imports: NOT_FROM_FACTORY,
  guards: 'Pass them as `auth: { guards }`.',
};

function checkAuth(options: McpServerOptions, prefix: string): void {
  // A guard or an issuer in place of `auth` has no options of its own to be caught by.
  const given = options.auth as
    { canActivate?: unknown; prototype?: { canActivate?: unknown } } | false | undefined;
  if (given && (given.canActivate ?? given.prototype?.canActivate)) {
    throw new Error(`\`${prefix}auth\` is a guard. Pass it as \`auth: { guards: [TheGuard] }\`.`);
  }
  const auth = authOptions(options);
  checkOptions(auth, AUTH_RULES, `${prefix}auth.`);
  if (auth.guards?.length || auth.authenticate || auth.oauth) return;
  if (auth.actAs)
    throw new Error(
      `\`${prefix}auth.actAs\` needs a caller. Add \`auth.guards\`, \`auth.authenticate\` or \`auth.oauth\`.`,
    );
  if (auth.replaces?.length) {
    throw new Error(
      `\`${prefix}auth.replaces\` skips ${auth.replaces.map(({ name }) => name).join(', ')}, and nothing ` +
        'authenticates in its place. Add `auth.guards`, `auth.authenticate` or `auth.oauth`.',
    );
  }
}

function checkServer(options: McpServerOptions, rules: Record<string, Rule>, prefix: string): void {
  if (!isRecord(options as unknown)) {
    const subject = prefix ? `\`${prefix.slice(0, -1)}\`` : 'what the factory returns';
    throw new Error(`${subject} must be an object of options.`);
  }
  checkOptions(options, rules, prefix, ELSEWHERE);
  checkOptions(options.idempotency ?? {}, IDEMPOTENCY_RULES, `${prefix}idempotency.`);
  if (isRecord(options.toolSearch)) checkOptions(options.toolSearch, SEARCH_RULES, `${prefix}toolSearch.`);
  checkOptions(options.tasks ?? {}, TASK_RULES, `${prefix}tasks.`);
  checkOptions(options.subscriptions || {}, SUBSCRIPTION_RULES, `${prefix}subscriptions.`);
  if (isRecord(options.explorer)) checkOptions(options.explorer, EXPLORER_RULES, `${prefix}explorer.`);
  checkAuth(options, prefix);
}

export const DEFAULT_SERVER = 'default';

function optionsByServer(options: McpOptions, path: string): Map<string, McpServerOptions> {
  checkServer(options, MODULE_RULES, '');
  const { servers } = options;
  const segments = path.split('/').filter(Boolean);
  if (segments.includes(':server') !== Boolean(servers)) {
    const fix = servers
      ? "`servers` needs a `path` with :server in it, such as '/mcp/:server'"
      : `the path ${path} needs \`servers\``;
    throw new Error(`${fix}.`);
  }
  if (!servers) return new Map([[DEFAULT_SERVER, options]]);
  if (segments.length === 1) {
    throw new Error("the path /:server would take over the app's own routes. Use '/mcp/:server'.");
  }
  return new Map(
    Object.entries(servers).map(([key, own]) => {
      if (!/^\w[\w.-]*$/.test(key))
        throw new Error(`the server "${key}" needs a name of letters, digits, "_", "-" and ".".`);
      checkServer(own, SERVER_RULES, `servers.${key}.`);
      const redact = [...(options.redact ?? []), ...(own.redact ?? [])];
      return [key, { ...options, ...withoutUndefined(own), redact }];
    }),
  );
}

/** Checks the options against the path, and gives each server's own, by its key. */
export function serverOptions(options: McpOptions, path: string): Map<string, McpServerOptions> {
  return checkAt('McpModule', () => optionsByServer(options, path));
}
