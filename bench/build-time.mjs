// The CPU time of `nest build` on 500 routes, with the compiler plugin and without. Run `npm run build` first.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const RESOURCES = 100;
const ROUNDS = Number(process.argv[2] ?? 5);
const AT_MOST = 1.2;

const root = join(import.meta.dirname, '..');
const app = mkdtempSync(join(tmpdir(), 'build-time-'));
const write = (name, content) =>
  writeFileSync(join(app, name), typeof content === 'string' ? content : JSON.stringify(content));

const model = (n) => `
import { IsIn, IsInt, IsOptional, IsString, Min } from 'class-validator';
export enum State { Draft = 'draft', Live = 'live', Gone = 'gone' }
export interface Item${n} {
  /** The item's number. */
  id: number;
  /** What buyers see. */
  name: string;
  state: State;
  createdAt: Date;
  price: { cents: number; currency: 'EUR' | 'USD' };
  parts: Item${n}[];
  payment?: { kind: 'card'; last4: string } | { kind: 'bank'; iban: string };
}
export class Create${n}Dto {
  /** What buyers see. */
  @IsString() name!: string;
  @IsInt() @Min(0) cents!: number;
  @IsOptional() @IsIn(['EUR', 'USD']) currency?: 'EUR' | 'USD';
}`;

const controller = (n) => `
import { Body, Controller, Delete, Get, Param, ParseIntPipe, Patch, Post, Query } from '@nestjs/common';
import { Create${n}Dto, type Item${n}, type State } from './model${n}';
import type { Page, Store } from './store';
@Controller('items${n}')
export class Items${n}Controller {
  constructor(private readonly store: Store<Item${n}>) {}
  /** Lists the items. */
  @Get() list(@Query() filter: { state?: State; page?: number }): Promise<Page<Item${n}>> { return this.store.page(filter); }
  /** @param id The item's number. */
  @Get(':id') one(@Param('id', ParseIntPipe) id: number) { return this.store.one(id); }
  /** Adds an item. */
  @Post() add(@Body() item: Create${n}Dto) { return this.store.save(item); }
  /** Changes an item. */
  @Patch(':id') change(@Param('id') id: string, @Body() patch: Partial<Omit<Item${n}, 'id'>>) { return this.store.save({ id, ...patch }); }
  @Delete(':id') async remove(@Param('id') id: string) { await this.store.save({ id }); return { removed: id }; }
}`;

mkdirSync(join(app, 'src'));
symlinkSync(join(root, 'node_modules'), join(app, 'node_modules'), 'junction');
for (let n = 0; n < RESOURCES; n++) {
  write(`src/model${n}.ts`, model(n));
  write(`src/controller${n}.ts`, controller(n));
}
write(
  'src/store.ts',
  `export interface Page<T> { rows: T[]; total: number }
   export interface Store<T> { page(filter: object): Promise<Page<T>>; one(id: number): Promise<T | null>; save(item: object): Promise<T> }`,
);
// The settings of an app from `nest new`.
const flags =
  'strict isolatedModules declaration removeComments emitDecoratorMetadata experimentalDecorators sourceMap incremental skipLibCheck';
write('tsconfig.json', {
  compilerOptions: {
    ...Object.fromEntries(flags.split(' ').map((flag) => [flag, true])),
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    rootDir: 'src',
    outDir: 'dist',
  },
});
write('usage.cjs', "process.on('exit', () => console.log(JSON.stringify(process.cpuUsage())));");

function cpuSeconds(plugins) {
  write('nest-cli.json', { compilerOptions: { plugins } });
  for (const built of ['dist', 'tsconfig.tsbuildinfo'])
    rmSync(join(app, built), { recursive: true, force: true });
  const args = ['-r', './usage.cjs', 'node_modules/@nestjs/cli/bin/nest.js', 'build'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: app, encoding: 'utf8' });
  if (status !== 0) throw new Error(stdout + stderr);
  const { user, system } = JSON.parse(stdout);
  return (user + system) / 1e6;
}

try {
  const rounds = Array.from({ length: ROUNDS }, () => [cpuSeconds([]), cpuSeconds([join(root, 'dist/cjs')])]);
  const median = (at) => rounds.map((round) => round[at]).sort((a, b) => a - b)[ROUNDS >> 1];
  const [without, withIt] = [median(0), median(1)];
  console.log(
    `nest build, ${RESOURCES * 5} routes: ${without.toFixed(2)} s of CPU without the plugin, ${withIt.toFixed(2)} s with it: ` +
      `${(withIt / without).toFixed(2)}x (target ${AT_MOST}x).`,
  );
} finally {
  rmSync(app, { recursive: true });
}
