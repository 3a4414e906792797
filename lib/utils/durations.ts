export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** The longest delay that `setTimeout` accepts. Node fires a longer one at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
