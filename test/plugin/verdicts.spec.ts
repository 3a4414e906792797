import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import ts from 'typescript';
import { closeApps, startApp } from '../support/app.js';
import { build, programOf, project } from './build.js';
import { DECLARATIONS, spoiled, types } from './generated-types.js';

const seed = Number(process.env.TYPES_SEED ?? 16);
const generated = fc.sample(types(3), { seed, numRuns: Number(process.env.TYPES ?? 80) });
const aliases = DECLARATIONS + generated.map(({ code }, at) => `type T${at} = ${code};\n`).join('');

interface Case {
  at: number;
  value: unknown;
}

/** Whether each value, written as a literal, can be assigned to its type. */
function compilerAccepts(cases: Case[]): boolean[] {
  const lines = cases.map(({ at, value }, line) => `const v${line}: T${at} = ${JSON.stringify(value)};\n`);
  const program = programOf(project({ 'values.ts': `${lines.join('')}${aliases}export {};` }), ['values.ts']);
  const file = program.getSourceFile(program.getRootFileNames()[0])!;
  const refused = program
    .getSemanticDiagnostics(file)
    .map(({ start }) => ts.getLineAndCharacterOfPosition(file, start!).line);
  expect(refused.filter((line) => line >= cases.length)).toEqual([]);
  return cases.map((_case, line) => !refused.includes(line));
}

afterAll(closeApps);

test('a value reaches the method unchanged just where the compiler accepts it, and any repaired one fits its type', async () => {
  const methods = generated.map(
    (_type, at) =>
      `@McpTool({ description: '.' }) t${at}(input: { value: T${at} }) { received.push(input.value); }`,
  );
  const { app: built, reports } = build({
    'app.ts': `import { McpTool } from 'nestjs-mcp-tools';
      ${aliases}
      export const received: unknown[] = [];
      export class Tools { ${methods.join('\n')} }`,
  });
  expect(reports).toEqual([]);
  const app = await startApp({ mcp: { auth: false }, providers: [built.Tools] });

  const cases = generated.flatMap(({ values }, at) =>
    [
      ...fc.sample(values, { seed, numRuns: 3 }),
      ...fc.sample(values.chain(spoiled), { seed, numRuns: 7 }),
    ].map((value) => ({ at, value })),
  );
  const unchanged: boolean[] = [];
  const repaired: Case[] = [];
  for (const { at, value } of cases) {
    await app.call(`t${at}`, { value });
    const got = JSON.parse(JSON.stringify(built.received.splice(0)));
    unchanged.push(isDeepStrictEqual(got, [JSON.parse(JSON.stringify(value))]));
    if (got.length > 0 && !unchanged.at(-1)) repaired.push({ at, value: got[0] });
  }

  const all = [...cases, ...repaired];
  const accepted = compilerAccepts(all);
  const differences = all
    .map(({ at, value }, line) => ({
      type: generated[at].code,
      value: JSON.stringify(value),
      ours: unchanged[line] ?? true,
    }))
    .filter(({ ours }, line) => ours !== accepted[line]);
  expect(differences).toEqual([]);
  // Neither verdict is rare.
  expect(unchanged.filter(Boolean).length / cases.length).toBeGreaterThan(0.25);
  expect(unchanged.filter(Boolean).length / cases.length).toBeLessThan(0.75);
});
