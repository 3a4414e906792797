// The apps of the matrix, and the ways in which an MCP caller signs in to them.
import fc from 'fast-check';
import { PLATFORMS } from '../../support/app.js';
import { TENANT_STORES } from '../support/middleware.js';

const AXES = {
  platform: PLATFORMS,
  login: ['Passport guard', 'hand-written guard', 'middleware', 'cookie session'],
  roles: ['its own guard', 'the login guard', 'middleware'],
  tenant: Object.keys(TENANT_STORES) as (keyof typeof TENANT_STORES)[],
  guardsAre: ['global', 'on the class'],
  caller: ["the app's credential", 'an API key', 'OAuth'],
  auth: ['omitted', 'guards', 'guards and replaces', 'actAs', 'guards and actAs', 'replaces', 'loginOnly'],
} as const;

export type Cell = { [Axis in keyof typeof AXES]: (typeof AXES)[Axis][number] };

function makesSense({ caller, auth, roles }: Cell): boolean {
  if (['omitted', 'guards', 'guards and replaces'].includes(auth)) return caller === "the app's credential";
  // An API key would have to pass `auth.guards` too.
  if (auth === 'guards and actAs') return caller === 'OAuth';
  // The mark would be untrue of a guard that checks roles.
  if (auth === 'loginOnly' && roles === 'the login guard') return false;
  return caller !== "the app's credential";
}

export const ALL_CELLS = Object.entries(AXES)
  .reduce<object[]>(
    (cells, [axis, values]) => cells.flatMap((cell) => values.map((value) => ({ ...cell, [axis]: value }))),
    [{}],
  )
  .filter((cell): cell is Cell => makesSense(cell as Cell));

/** The only cells that may fail the boot, and they must: nothing says that the guard to skip only logs in. */
export const failsTheBoot = ({ auth, login }: Cell) => auth === 'replaces' && login !== 'Passport guard';

/** A seeded choice of cells in which each two values that can meet in a running app do. */
export function sampleOfCells(seed: number): Cell[] {
  const length = { minLength: ALL_CELLS.length };
  const [shuffled] = fc.sample(fc.shuffledSubarray(ALL_CELLS, length), { seed, numRuns: 1 });
  let candidates = shuffled.map((cell) => {
    const values = Object.entries(cell).map(String);
    const pairs = values.flatMap((one, at) => values.slice(at + 1).map((other) => `${one} ${other}`));
    return { cell, pairs: failsTheBoot(cell) ? [`refused ${cell.login} ${cell.caller}`] : pairs };
  });
  const chosen: Cell[] = [];
  while (candidates.length > 0) {
    const best = candidates.reduce((one, other) => (other.pairs.length > one.pairs.length ? other : one));
    const covered = new Set(best.pairs);
    chosen.push(best.cell);
    candidates = candidates
      .map(({ cell, pairs }) => ({ cell, pairs: pairs.filter((pair) => !covered.has(pair)) }))
      .filter(({ pairs }) => pairs.length > 0);
  }
  return chosen;
}
