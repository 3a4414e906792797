import assert from 'node:assert/strict';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { countTokens } from 'gpt-tokenizer';
import { type Catalog, MANY_ROWS, readCatalog } from './apps/catalog.js';
import type { Spec } from './apps/spec.js';
import { number, table } from './report.js';
import { rpc, textOf } from './requests.js';
import { type Server, startServer } from './server.js';

const MANY_TOOLS = 2000;

const tokensOf = (value: unknown) => countTokens(typeof value === 'string' ? value : JSON.stringify(value));
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

async function send<Result>({ pool }: Server, method: string, params: object, query = ''): Promise<Result> {
  const { path, headers, body } = rpc(2025, method, params, () => {});
  const answer = await pool.request({ path: path + query, method: 'POST', headers, body: body!() });
  return ((await answer.body.json()) as { result: Result }).result;
}

const listTokens = async (server: Server, query?: string) =>
  tokensOf((await send<{ tools: unknown[] }>(server, 'tools/list', {}, query)).tools);

/** A client gives the model one copy of a result, so only its text counts. */
const callText = async (server: Server, name: string, args: object) =>
  textOf(await send<CallToolResult>(server, 'tools/call', { name, arguments: args }));

async function searchAll(server: Server, queries: Catalog['queries']) {
  const answers = [];
  const before = await server.ask('usage');
  for (const { query } of queries) answers.push(await callText(server, 'search_tools', { query }));
  const cpuMicros = ((await server.ask('usage')).cpuMicros - before.cpuMicros) / queries.length;
  const hits = answers.map((text, at) =>
    (JSON.parse(text) as Catalog).tools.some(({ name }) => name === queries[at]!.tool),
  );
  return { hits, cpuMicros, tokens: median(answers.map(tokensOf)) };
}

/** The tokens of each piece of the large result, with those of the call that asks for it. */
async function readRows(server: Server, fields?: string[]): Promise<number[]> {
  const tokens = [];
  let rows = 0;
  for (let call: [string, object] | undefined = ['many_rows', {}]; call;) {
    const text = await callText(server, ...call);
    const { items, _more } = JSON.parse(text) as { items: unknown[]; _more?: { cursor: string } };
    tokens.push(tokensOf(call) + tokensOf(text));
    rows += items.length;
    call = _more && ['read_more', { cursor: _more.cursor, fields }];
  }
  assert.equal(rows, MANY_ROWS);
  return tokens;
}

/** What a model reads to list, to find and call a tool, and to read a large result. */
export async function measureTokens(catalog: string): Promise<string> {
  const { tools, queries } = readCatalog(catalog);
  const rows = [['tokens', 'tools', 'ours', 'rekog']];
  const notes = [];
  const add = (label: string, total: number | undefined, ...figures: number[]) =>
    rows.push([label, number(total), ...figures.map((figure) => number(figure))]);

  for (const total of [tools.length, MANY_TOOLS]) {
    const start = (app: Spec['app']) => startServer({ app, platform: 'fastify', tools: total, catalog });
    const [ours, rekog] = [await start('ours-catalog'), await start('rekog')];
    const [short, theirs] = [await listTokens(ours), await listTokens(rekog)];
    const { hits, tokens } = await searchAll(ours, queries);
    const wrapper = tokensOf({ name: 'call_write_tool', arguments: {} });
    add('list every tool', total, await listTokens(ours, '?search=false'), theirs);
    add('list, with search', total, short, theirs);
    add(
      'list, find and call one (median)',
      total,
      short + tokens + wrapper + median(queries.map(({ query }) => tokensOf(query))),
      theirs,
    );

    if (total === MANY_TOOLS) {
      const { cpuMicros } = await searchAll(ours, queries);
      notes.push(
        `A search among ${number(total)} tools takes ${number(cpuMicros)} µs of CPU, with its HTTP request.`,
      );
      const sum = (values: number[]) => values.reduce((all, value) => all + value);
      const [pieces, [whole]] = [await readRows(ours), await readRows(rekog)];
      add(`first answer of ${number(MANY_ROWS)} rows`, undefined, pieces[0]!, whole!);
      add('all of its rows', undefined, sum(pieces), whole!);
      add(
        'all of its rows, two fields of five',
        undefined,
        sum(await readRows(ours, ['id', 'price'])),
        whole!,
      );
    } else {
      const recall = (parity: number) => {
        const half = hits.filter((_, at) => at % 2 === parity);
        return number(half.filter(Boolean).length / half.length, 3);
      };
      notes.push(
        `Recall at 5 is ${recall(0)} on the first, third, … of ${number(queries.length)} requests, and ${recall(1)} on the others.`,
      );
    }
    await Promise.all([ours.stop(), rekog.stop()]);
  }
  return [table(rows), notes.join('\n')].join('\n\n');
}
