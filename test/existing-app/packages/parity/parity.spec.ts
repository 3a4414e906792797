// Two copies of one app meet the same random requests: one through its routes, the other through its tools.
import { JwtService } from '@nestjs/jwt';
import fc from 'fast-check';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../../../support/app.js';
import { json } from '../../support.js';
import { Database, helpdesk, SECRET, USERS } from './helpdesk.js';

afterEach(closeApps);

const SEED = Number(process.env.PARITY_SEED ?? 1);
const STEPS = Number(process.env.PARITY_STEPS ?? 600);

const mostly = <T, U>(usual: fc.Arbitrary<T>, ...rare: U[]) =>
  fc.oneof({ arbitrary: usual, weight: 8 }, { arbitrary: fc.constantFrom(...rare), weight: 1 });
const some = (fields: Record<string, fc.Arbitrary<unknown>>, requiredKeys: string[] = []) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });

// Wrong values are ones that no repair mends, since a tool takes "5" for 5 and a route need not.
const id = mostly(fc.integer({ min: 1, max: 9 }), 0, 999, 'first', 1.5);
const text = fc.string({ unit: fc.constantFrom(...Array.from('ab é😀&=/?#%+"')), maxLength: 13 });
const tags = fc.array(fc.constantFrom('bug', 'ui', 'é &'), { minLength: 1, maxLength: 3 });
const fields = {
  title: mostly(text, ' '),
  priority: mostly(fc.integer({ min: 1, max: 5 }), 0, 6, 2.5, 'high', null),
  dueAt: mostly(
    fc.integer({ min: 0, max: 2e12 }).map((time) => new Date(time).toISOString()),
    null,
    'soon',
  ),
  tags: mostly(tags, [], [{}]),
};

interface Request {
  verb: string;
  path: string;
  params?: object;
  query?: object;
  body?: object;
}

const ROUTES: Record<string, fc.Arbitrary<Request>> = {
  search: some({
    text: fc.constantFrom('Ticket', 'a', 'é', ' ', '&', ''),
    closed: fc.boolean(),
    tags,
    order: mostly(fc.constantFrom('oldest', 'newest'), 'random'),
    limit: mostly(fc.integer({ min: 1, max: 20 }), 0, 21, 'all'),
  }).map((query) => ({ verb: 'GET', path: 'tickets', query })),
  // Not a word: the route makes NaN of it and takes the default, where a tool refuses it.
  report: some({ from: mostly(fc.integer({ min: 1, max: 5 }), 2.5) }).map((query) => ({
    verb: 'GET',
    path: 'tickets/report',
    query,
  })),
  read: id.map((id) => ({ verb: 'GET', path: 'tickets/:id', params: { id } })),
  create: mostly(some(fields, ['title']), {}, { title: 'a', owner: 'viewer' }).map((body) => ({
    verb: 'POST',
    path: 'tickets',
    body,
  })),
  update: fc
    .tuple(id, some({ ...fields, closed: mostly(fc.boolean(), 'perhaps') }))
    .map(([id, body]) => ({ verb: 'PATCH', path: 'tickets/:id', params: { id }, body })),
  link: fc
    .tuple(
      id,
      fc.array(
        some({ kind: mostly(fc.constantFrom('blocks', 'relates'), 'likes'), ticketId: id }, [
          'kind',
          'ticketId',
        ]),
        { maxLength: 2 },
      ),
    )
    .map(([id, body]) => ({ verb: 'PUT', path: 'tickets/:id/links', params: { id }, body })),
  remove: id.map((id) => ({ verb: 'DELETE', path: 'tickets/:id', params: { id } })),
  help: text.filter(Boolean).map((topic) => ({ verb: 'GET', path: '/help/:topic', params: { topic } })),
};

const steps = fc.record({
  user: fc.constantFrom(
    ...Object.keys(USERS),
    'manager',
    'manager',
    'manager',
    'agent',
    'agent',
    'deleted',
    'anonymous',
  ),
  org: mostly(fc.constant('north'), 'south', 'no/such org'),
  isReadOnly: mostly(fc.constant(false), true),
  route: fc.oneof(
    ...Object.entries(ROUTES).map(([tool, request]) => request.map((held) => ({ tool, ...held }))),
  ),
});

type Route = Request & { tool: string };

const OUTCOMES: Record<number, string> = {
  400: 'INVALID_ARGUMENTS',
  401: 'UNAUTHORIZED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  409: 'CONFLICT',
  429: 'TOO_MANY_REQUESTS',
};
/** The others are worded for a model. */
const SAME_WORDS = ['PERMISSION_DENIED', 'NOT_FOUND', 'CONFLICT'];

async function overRest(
  { http }: TestApp,
  { verb, path, params, query, body }: Route,
  headers: Record<string, string>,
) {
  const filled = path.replace(/:(\w+)/g, (_whole, name) => encodeURIComponent((params as any)[name]));
  // A list becomes `a,b`, as this app's clients write it.
  const url = `/api${filled}?${String(new URLSearchParams(query as Record<string, string>))}`;
  const answer = await http(url, body ? json(verb, body, headers) : { method: verb, headers });
  if (answer.status < 400)
    return { outcome: 'OK', data: Array.isArray(answer.body) ? { items: answer.body } : answer.body };
  const outcome = OUTCOMES[answer.status] ?? `HTTP ${answer.status}`;
  return { outcome, message: SAME_WORDS.includes(outcome) ? answer.body.message : undefined };
}

async function asTool(
  { call }: TestApp,
  { tool, params, query, body }: Route,
  headers: Record<string, string>,
) {
  const args = { ...params, ...query, ...(Array.isArray(body) ? { items: body } : body) };
  const { status, result, text, data } = await call(tool, args, { headers });
  if (status !== 200) return { outcome: OUTCOMES[status] };
  if (!result.isError) return { outcome: 'OK', data };
  const [, outcome, message] = /^(\w+): (.*)$/s.exec(text)!;
  return { outcome, message: SAME_WORDS.includes(outcome) ? message : undefined };
}

test.each(PLATFORMS)(
  'on %s, routes and tools give each user the same verdicts, data and side effects',
  async (platform) => {
    const [rest, mcp] = [
      await startApp({ platform, ...helpdesk() }),
      await startApp({ platform, ...helpdesk() }),
    ];
    const [restDatabase, mcpDatabase] = [rest, mcp].map(({ app }) => app.get(Database));
    const tokens = new JwtService({ secret: SECRET });
    const seen = new Set<string>();

    for (const step of fc.sample(steps, { seed: SEED, numRuns: STEPS })) {
      const { user, org, isReadOnly, route: drawn } = step;
      const route = drawn.path.startsWith('/')
        ? drawn
        : { ...drawn, path: `/orgs/:org/${drawn.path}`, params: { org, ...drawn.params } };
      const headers = {
        ...(user !== 'anonymous' && { authorization: `Bearer ${tokens.sign({ sub: user })}` }),
        ...(isReadOnly && { 'x-read-only': 'yes' }),
      };
      const [expected, actual] = await Promise.all([
        overRest(rest, route, headers),
        asTool(mcp, route, headers),
      ]);
      const stateOf = ({ effects, tickets }: Database) => ({ effects: effects.splice(0), tickets });
      expect({ step, ...actual, ...stateOf(mcpDatabase) }).toEqual({
        step,
        ...expected,
        ...stateOf(restDatabase),
      });
      seen.add(expected.outcome).add(`${route.tool} ${expected.outcome}`);
    }

    // The draw is worth something only if every tool has worked and every kind of refusal has come up.
    const wanted = [...Object.values(OUTCOMES), ...Object.keys(ROUTES).map((tool) => `${tool} OK`)];
    expect(wanted.filter((kind) => !seen.has(kind))).toEqual([]);
    expect([...rest.logs.error, ...mcp.logs.error]).toEqual([]);
  },
  120_000,
);
