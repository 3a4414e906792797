// Each app meets the same steps through its routes and through its tools, and must end up the same.
// PARITY_SEED chooses the cells and the order of the steps. PARITY_MATRIX=all runs every cell.
import fc from 'fast-check';
import type { Pool } from 'pg';
import { closeApps, startApp } from '../../support/app.js';
import { describeWithPostgres, PostgresServer } from '../../support/postgres-server.js';
import { apiKey, appToken, type Headers, oauthToken, useIssuer, type UserId } from '../support/logins.js';
import { cookieOf } from '../support/middleware.js';
import { bootOf, verdictOf } from '../support/verdicts.js';
import { appOf } from './app.js';
import { ALL_CELLS, type Cell, failsTheBoot, sampleOfCells } from './cells.js';
import { type Operation, OPERATIONS, RESET_TABLE } from './notes.js';

const SEED = Number(process.env.PARITY_SEED ?? 1);
const CELLS = process.env.PARITY_MATRIX === 'all' ? ALL_CELLS : sampleOfCells(SEED);

interface Step {
  user: UserId | 'stranger';
  operation: keyof typeof OPERATIONS;
  /** Whether only the route's own middleware refuses it, which a service method does not have. */
  needsRoute?: (cell: Cell) => boolean;
  /** What REST says, so that a cell cannot pass by failing alike on both sides. */
  verdict: string;
}

const STEPS: Step[] = [
  { user: 'member', operation: 'list', verdict: 'OK' },
  { user: 'outsider', operation: 'list', verdict: 'OK' },
  { user: 'stranger', operation: 'list', verdict: 'UNAUTHORIZED' },
  { user: 'member', operation: 'write', verdict: 'OK' },
  { user: 'member', operation: 'write, then conflict', verdict: 'CONFLICT' },
  { user: 'outsider', operation: 'write, then crash', verdict: 'INTERNAL_ERROR' },
  { user: 'suspended', operation: 'write', verdict: 'PERMISSION_DENIED', needsRoute: () => true },
  { user: 'admin', operation: 'upload', verdict: 'OK' },
  { user: 'outsider', operation: 'upload, then conflict', verdict: 'CONFLICT' },
  { user: 'stranger', operation: 'upload', verdict: 'UNAUTHORIZED' },
  { user: 'admin', operation: 'write an open body', verdict: 'OK' },
  { user: 'outsider', operation: 'download', verdict: 'OK' },
  { user: 'stranger', operation: 'download', verdict: 'UNAUTHORIZED' },
  { user: 'outsider', operation: 'redirect', verdict: 'OK' },
  { user: 'admin', operation: "remove north's", verdict: 'OK' },
  { user: 'admin', operation: "remove south's", verdict: 'OK' },
  {
    user: 'member',
    operation: "remove north's",
    verdict: 'PERMISSION_DENIED',
    needsRoute: ({ roles }) => roles === 'middleware',
  },
];

const LAST_STEPS = ['OK', 'OK', 'TOO_MANY_REQUESTS'].map((verdict): Step => ({
  user: 'member',
  operation: 'export',
  verdict,
}));

describeWithPostgres('the parity matrix', () => {
  let postgres: PostgresServer;
  let pool: Pool;
  useIssuer();
  beforeAll(async () => void (postgres = await PostgresServer.start()));
  beforeEach(() => void (pool = postgres.pool({ max: 1, connectionTimeoutMillis: 8000 })));
  afterEach(async () => {
    await closeApps();
    void pool.end();
  });
  afterAll(() => postgres.close());

  async function run(cell: Cell, steps: Step[]) {
    const credentials = new Map<string, Headers>();
    async function credentialOf(id: string): Promise<Headers> {
      if (cell.login !== 'cookie session') return appToken(id);
      return credentials.get(id)!;
    }
    const { spec, quota } = appOf(cell, pool, credentialOf);
    const { http, call } = await startApp(spec);
    const callerOf = { "the app's credential": credentialOf, 'an API key': apiKey, OAuth: oauthToken };
    // A caller whose login is skipped has no session of the app's.
    const hasSession = cell.login === 'cookie session' && !['replaces', 'loginOnly'].includes(cell.auth);

    async function through(way: 'REST' | 'routes' | 'services') {
      await pool.query(RESET_TABLE);
      await quota.resetAll();
      if (cell.login === 'cookie session') {
        for (const id of ['admin', 'member', 'outsider', 'suspended'])
          credentials.set(id, cookieOf(await http(`/session/${id}`, { method: 'POST' })));
      }
      const trace = [];
      for (const { user, operation: name, needsRoute } of steps) {
        const operation: Operation = OPERATIONS[name];
        const signIn = way === 'REST' ? credentialOf : callerOf[cell.caller];
        const headers = user === 'stranger' ? {} : await signIn(user);
        const asService = way === 'services' && operation.hasService && !needsRoute?.(cell);
        const answer = await (way === 'REST'
          ? http(...operation.rest(headers))
          : call(operation.tool + (asService ? '_service' : ''), operation.args, { headers }));
        const verdict = verdictOf(answer);
        const data = way === 'REST' ? (operation.dataOf?.(answer) ?? answer.body) : answer.data;
        // With a pool of one, this waits for the request's transaction to end.
        const { rows } = await pool.query('SELECT * FROM notes ORDER BY id');
        trace.push({ step: `${user}: ${name}`, verdict, data: verdict === 'OK' ? data : undefined, rows });
      }
      const session = hasSession && (await http('/session', { headers: credentials.get('member') })).body;
      return { trace, session };
    }

    return {
      rest: await through('REST'),
      routes: await through('routes'),
      services: await through('services'),
    };
  }

  const named = (cells: Cell[]) =>
    cells.map((cell, at) => [Object.values(cell).join(', '), cell, at] as const);

  test.each(named(CELLS.filter((cell) => !failsTheBoot(cell))))(
    "%s: tools give REST's verdicts, rows and side effects",
    async (_name, cell, at) => {
      const order = fc.shuffledSubarray(STEPS, { minLength: STEPS.length });
      const steps = [...fc.sample(order, { seed: SEED + at, numRuns: 1 })[0], ...LAST_STEPS];
      const { rest, routes, services } = await run(cell, steps);

      expect(rest.trace.map(({ verdict }) => verdict)).toEqual(steps.map(({ verdict }) => verdict));
      expect(
        rest.trace
          .at(-1)!
          .rows.map(({ tenant, title }) => `${tenant} ${title}`)
          .sort(),
      ).toEqual(['north Draft', 'north Minutes', 'north Scan', 'south Prices']);
      expect([false, { written: 1 }]).toContainEqual(rest.session);
      expect({ routes, services }).toEqual({ routes: rest, services: rest });
    },
  );

  test.each(named(CELLS.filter(failsTheBoot)))('%s: the boot fails, with the fix', async (_name, cell) => {
    const message = await bootOf(appOf(cell, pool, async () => ({})).spec);
    for (const part of ['Login', 'NotesController.remove', 'actAs', 'loginOnly'])
      expect(message).toContain(part);
  });
});
