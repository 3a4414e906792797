import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Load } from './load.js';
import type { Server } from './server.js';

const SECONDS = 3;
const TOP = 30;

function printShares(times: Map<string, number>, cpuMicros: number, top: number): void {
  const total = [...times.values()].reduce((sum, time) => sum + time, 0);
  for (const [name, time] of [...times].sort((a, b) => b[1] - a[1]).slice(0, top)) {
    const share = time / total;
    console.log(
      `${(share * 100).toFixed(1).padStart(6)}% ${(share * cpuMicros).toFixed(1).padStart(8)} µs  ${name}`,
    );
  }
  console.log();
}

/** Writes a server's profile under load, and prints its self time as shares of the unprofiled `cpuMicros`. */
export async function profile(id: string, server: Server, load: Load, cpuMicros: number): Promise<void> {
  await server.ask('startProfile');
  await load(SECONDS);
  const recorded = await server.ask('stopProfile');
  const file = resolve('profiles', `${id.replace(/\W+/g, '-')}.cpuprofile`);
  mkdirSync('profiles', { recursive: true });
  writeFileSync(file, JSON.stringify(recorded));

  const byPackage = new Map<string, number>();
  const byFunction = new Map<string, number>();
  for (const { callFrame, hitCount = 0 } of recorded.nodes) {
    const { functionName, url, lineNumber } = callFrame;
    if (functionName === '(idle)') continue;
    const path = url.replace(/.*\/(node_modules\/|(?=bench\/))/, '');
    const owner =
      /^(@[^/]+\/)?[^/:]+/.exec(path)?.[0] ?? (functionName.startsWith('(') ? functionName : '(native)');
    const place = `${functionName || '(anonymous)'}  ${path && `${path}:${lineNumber + 1}`}`;
    byPackage.set(owner, (byPackage.get(owner) ?? 0) + hitCount);
    byFunction.set(place, (byFunction.get(place) ?? 0) + hitCount);
  }
  console.log(`${id}: ${file}\n`);
  printShares(byPackage, cpuMicros, 8);
  printShares(byFunction, cpuMicros, TOP);
}
