import 'reflect-metadata';
import { readFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import type { Setting, Started, Usage } from './spec.js';

const setting = JSON.parse(process.argv[2]!) as Setting;
if (setting.isTraced) await import('./telemetry.js');
const { start } = (await import(`./${setting.app}.js`)) as { start: (setting: Setting) => Promise<Started> };
const { token, redisTrips, redisMicros } = await start(setting);
const inspector = new Session();

/** On Linux, `maxRSS` starts at the size of the process that forked this one. */
function peakRss(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]) * 1024;
}

const commands = {
  async usage(): Promise<Usage> {
    const { user, system } = process.cpuUsage();
    return {
      cpuMicros: user + system,
      rss: process.memoryUsage.rss(),
      peakRss: peakRss(),
      redisTrips: redisTrips?.() ?? 0,
      redisMicros: await redisMicros?.(),
    };
  },
  async startProfile() {
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.setSamplingInterval', { interval: 250 });
    await inspector.post('Profiler.start');
    return {};
  },
  async stopProfile() {
    const { profile } = await inspector.post('Profiler.stop');
    inspector.disconnect();
    return profile;
  },
};
export type Commands = typeof commands;

process.on('message', async (name: keyof Commands) => process.send!(await commands[name]()));
process.on('disconnect', () => process.exit());
process.send!({ token, ...(await commands.usage()) });
