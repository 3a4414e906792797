import { parseArgs } from 'node:util';
import { refusePastLimits } from './limits.js';
import { holdListeners } from './listeners.js';
import { holdUnderLoad } from './load.js';

const { values } = parseArgs({ options: { calls: { type: 'string', default: '300000' } } });
const calls = Number(values.calls);
if (!Number.isInteger(calls) || calls < 0) {
  console.error('--calls takes the number of calls for each platform, or 0 to try only the limits.');
  process.exit(1);
}

const failed: string[] = [];
for (const platform of ['express', 'fastify'] as const) {
  if (calls > 0) await holdUnderLoad(platform, calls);
  if (calls > 0) await holdListeners(platform);
  failed.push(...(await refusePastLimits(platform)));
}
console.log(failed.length ? `Failed:\n${failed.join('\n')}` : 'The soak passed on both platforms.');
process.exitCode = failed.length ? 1 : 0;
