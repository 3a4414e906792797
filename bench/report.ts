import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import type { Platform } from './apps/spec.js';
import type { Group } from './groups.js';
import type { Figures } from './load.js';

export interface Result extends Figures {
  name: string;
  platform: Platform;
}

const PAGE = '../docs/performance.md';
const PACKAGES = [
  'nestjs-mcp-tools',
  '@nestjs/core',
  'express',
  'fastify',
  '@rekog/mcp-nest',
  '@modelcontextprotocol/server',
  'mcp-lite',
];

export const number = (value: number | undefined, digits = 0) =>
  value?.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? '';

/** Markdown that reads well in a terminal too. The first two columns are text and the rest figures. */
export function table(rows: string[][]): string {
  const widths = rows[0]!.map((_, column) => Math.max(3, ...rows.map((row) => row[column]!.length)));
  const rule = widths.map((width, column) => (column < 2 ? '-' : ':').padStart(width, '-'));
  const pad = (cell: string, column: number) => cell[column < 2 ? 'padEnd' : 'padStart'](widths[column]!);
  return [rows[0]!, rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

/** A row for each target whose cases were all measured. */
export function judge({ targets }: Group, results: Result[]): string[][] {
  return [...new Set(results.map(({ platform }) => platform))].flatMap((platform) => {
    const find = (name?: string) =>
      results.find((result) => result.platform === platform && result.name === name);
    return targets.flatMap(({ of, to, above, atMost, on = platform }) => {
      if (on !== platform || [of, to, above].some((name) => name && !find(name))) return [];
      const added = (name: string) => find(name)!.cpuMicros - (find(above)?.cpuMicros ?? 0);
      const value = to ? added(of) / added(to) : find(of)!.redisTrips!;
      const label = to ? `${of} ÷ ${to}${above ? `, each less ${above}` : ''}` : `${of}, round trips`;
      return [[label, platform, number(value, 2), number(atMost, 2), value <= atMost ? 'met' : 'missed']];
    });
  });
}

export function section(key: string, group: Group, results: Result[]): string {
  const showsRedis = results.some(({ redisMicros }) => redisMicros);
  const figures = results.map(({ name, platform, cpuMicros, perSecond, p99, rss, redisMicros }) => [
    name,
    name.startsWith('mcp-lite') ? 'no Nest' : platform,
    number(cpuMicros),
    number(perSecond),
    number(p99, 1),
    number(rss / 2 ** 20),
    ...(showsRedis ? [number(redisMicros)] : []),
  ]);
  const verdicts = judge(group, results);
  return [
    `### ${group.title} (\`${key}\`)`,
    table([
      [
        'case',
        'platform',
        'CPU µs',
        'requests/s',
        'p99 ms',
        'RSS MiB',
        ...(showsRedis ? ['Redis CPU µs'] : []),
      ],
      ...figures,
    ]),
    ...(verdicts.length
      ? [table([['target', 'platform', 'measured', 'at most', 'verdict'], ...verdicts])]
      : []),
  ].join('\n\n');
}

export function conditions(rounds: number, seconds: number): string {
  const versions = PACKAGES.map((name) => {
    const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')) as {
      version: string;
    };
    return `\`${name}\` ${version}`;
  });
  return (
    `Medians of ${rounds} rounds of ${seconds} s, on ${availableParallelism()} cores of ${cpus()[0]?.model} with ` +
    `${number(totalmem() / 2 ** 30)} GiB, ${type()} and Node.js ${process.versions.node}.\n${versions.join(', ')}.`
  );
}

export function writeResults(markdown: string): void {
  const marked = /(<!-- results:start -->).*(<!-- results:end -->)/s;
  const page = readFileSync(PAGE, 'utf8');
  if (!marked.test(page)) throw new Error(`${PAGE} has lost the comments that mark its results.`);
  writeFileSync(
    PAGE,
    page.replace(marked, (_all, start, end) => `${start}\n\n${markdown}\n\n${end}`),
  );
}
