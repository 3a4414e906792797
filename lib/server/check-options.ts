import { types } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { authOptions } from '../auth/gate.js';
import { BootError } from '../boot-error.js';
import type { McpAuthOptions, McpOptions, McpServerOptions } from '../mcp.options.js';
import { isRecord } from '../values.js';

type Rule = [wanted: string, test: (value: unknown) => boolean];

const isFunction = (value: unknown): boolean => typeof value === 'function';
const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const listOf = (wanted: string, test: Rule[1]): Rule => [
  `a list of ${wanted}`,
  (value) => Array.isArray(value) && value.every(test),
];

const TEXT: Rule = ['a string', (value) => typeof value === 'string'];
const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
const FUNCTION: Rule = ['a function', isFunction];
const POSITIVE: Rule = ['a number above 0', (value) => typeof value === 'number' && value > 0];
const DURATION: Rule = [
  'a whole number of milliseconds',
  (value) => Number.isInteger(value) && (value as number) >= 0,
];
const NAMES = listOf('strings', isName);
const GUARDS = listOf('guards, none of them undefined', (value) => isFunction(value) || isRecord(value));

const SERVER_RULES: Record<keyof McpServerOptions, Rule> = {
  name: TEXT,
  version: TEXT,
  instructions: TEXT,
  auth: [
    'false, a function or an object',
    (value) => value === false || isFunction(value) || isRecord(value),
  ],
  permissionsOf: FUNCTION,
  callerIdOf: ['a function that is not async', (value) => isFunction(value) && !types.isAsyncFunction(value)],
  filter: FUNCTION,
  include: listOf('modules', (value) => isFunction(value) || isRecord(value)),
  listGuards: GUARDS,
  endpointDecorators: listOf('decorators', isFunction),
  unknownArguments: ["'reject' or 'strip'", (value) => value === 'reject' || value === 'strip'],
  allowedOrigins: listOf(
    'origins or host names',
    (value) => isName(value) && (!String(value).includes('://') || URL.canParse(String(value))),
  ),
  maxBodyBytes: POSITIVE,
  timeoutMs: POSITIVE,
  listTtlMs: DURATION,
  forwardQueryParams: NAMES,
  manifest: FLAG,
  debug: FLAG,
  redact: NAMES,
  onCall: FUNCTION,
  store: ['memoryStore() or redisStore(client)', (value) => isRecord(value) && isFunction(value.swap)],
  idempotency: ['an object', isRecord],
  secret: ['a string that is not empty', isName],
};

const MODULE_RULES: Record<keyof McpOptions, Rule> = {
  ...SERVER_RULES,
  servers: [
    'an object with one or more servers',
    (value) => isRecord(value) && Object.keys(value).length > 0,
  ],
  shutdownTimeoutMs: DURATION,
};

const AUTH_RULES: Record<keyof McpAuthOptions, Rule> = {
  guards: GUARDS,
  authenticate: FUNCTION,
  permissions: NAMES,
  replaces: listOf('guard classes', isFunction),
  oauth: ['externalIssuer(…) or builtInIssuer(…)', (value) => isRecord(value) && isFunction(value.start)],
};

const IDEMPOTENCY_RULES: Record<keyof NonNullable<McpServerOptions['idempotency']>, Rule> = {
  ttlMs: POSITIVE,
  leaseMs: POSITIVE,
  waitMs: DURATION,
};

/** A misspelt `auth` or `guards` would otherwise leave the endpoint open. */
function check(options: unknown, rules: Record<string, Rule>, prefix: string): void {
  if (!isRecord(options)) {
    const subject = prefix ? `\`${prefix.slice(0, -1)}\`` : 'what the factory returns';
    throw new BootError(`McpModule: ${subject} must be an object of options.`);
  }
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      const fix =
        name === 'path' || name === 'imports'
          ? 'Pass it to forRoot or forRootAsync itself.'
          : `Did you mean \`${closest(name, Object.keys(rules))}\`?`;
      throw new BootError(`McpModule: \`${prefix}${name}\` is no option here. ${fix}`);
    }
    if (value !== undefined && !rule[1](value))
      throw new BootError(`McpModule: \`${prefix}${name}\` must be ${rule[0]}.`);
  }
}

function checkAuth(options: McpServerOptions, prefix: string): void {
  // A guard or an issuer in place of `auth` has no options of its own to be caught by.
  const given = options.auth as
    { canActivate?: unknown; prototype?: { canActivate?: unknown } } | false | undefined;
  if (given && (given.canActivate ?? given.prototype?.canActivate)) {
    throw new BootError(
      `McpModule: \`${prefix}auth\` is a guard. Pass it as \`auth: { guards: [TheGuard] }\`.`,
    );
  }
  const auth = authOptions(options);
  check(auth, AUTH_RULES, `${prefix}auth.`);
  if (auth.replaces?.length && !auth.guards?.length && !auth.authenticate && !auth.oauth) {
    throw new BootError(
      `McpModule: \`${prefix}auth.replaces\` skips ${auth.replaces.map(({ name }) => name).join(', ')}, and nothing ` +
        'authenticates in its place. Add `auth.guards`, `auth.authenticate` or `auth.oauth`.',
    );
  }
}

function checkServer(options: McpServerOptions, rules: Record<string, Rule>, prefix: string): void {
  check(options, rules, prefix);
  check(options.idempotency ?? {}, IDEMPOTENCY_RULES, `${prefix}idempotency.`);
  checkAuth(options, prefix);
}

export const DEFAULT_SERVER = 'default';

/** Checks the options against the path, and gives each server's own, by its key. */
export function serverOptions(options: McpOptions, path: string): Map<string, McpServerOptions> {
  checkServer(options, MODULE_RULES, '');
  const { servers } = options;
  const segments = path.split('/').filter(Boolean);
  if (segments.includes(':server') !== Boolean(servers)) {
    const fix = servers
      ? "`servers` needs a `path` with :server in it, such as '/mcp/:server'"
      : `the path ${path} needs \`servers\``;
    throw new BootError(`McpModule: ${fix}.`);
  }
  if (!servers) return new Map([[DEFAULT_SERVER, options]]);
  if (segments.length === 1) {
    throw new BootError(
      "McpModule: the path /:server would take over the app's own routes. Use '/mcp/:server'.",
    );
  }
  return new Map(
    Object.entries(servers).map(([key, own]) => {
      if (!/^\w[\w.-]*$/.test(key))
        throw new BootError(
          `McpModule: the server "${key}" needs a name of letters, digits, "_", "-" and ".".`,
        );
      checkServer(own, SERVER_RULES, `servers.${key}.`);
      const given = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
      return [key, { ...options, ...given, redact: [...(options.redact ?? []), ...(own.redact ?? [])] }];
    }),
  );
}
