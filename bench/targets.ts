import type { Platform } from './apps/spec.js';
import type { Group } from './groups.js';
import type { Figures } from './load.js';

export interface Result extends Figures {
  name: string;
  platform: Platform;
}

export interface Verdict {
  label: string;
  headline?: string;
  platform: Platform;
  value: number;
  atMost: number;
  isMet: boolean;
}

/** One for each target and platform whose cases were all measured. */
export function verdictsOf({ targets, atStart: figure = 'cpuMicros' }: Group, results: Result[]): Verdict[] {
  return targets.flatMap(({ of, to, above, atMost, on, headline }) =>
    [...new Set(results.map(({ platform }) => platform))].flatMap((platform) => {
      const find = (name?: string) =>
        results.find((result) => result.platform === platform && result.name === name);
      if ((on ?? platform) !== platform || [of, to, above].some((name) => name && !find(name))) return [];
      const added = (name: string) => find(name)![figure]! - (find(above)?.[figure] ?? 0);
      const value = to ? added(of) / added(to) : find(of)!.redisTrips!;
      const label = to ? `${of} ÷ ${to}${above ? `, each less ${above}` : ''}` : `${of}, round trips`;
      return [{ label, headline, platform, value, atMost, isMet: value <= atMost }];
    }),
  );
}
