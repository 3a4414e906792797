import { randomBytes } from 'node:crypto';

/** Nothing that it signs outlives the in-memory database, so each start makes its own. Replicas must share one. */
export const SECRET = randomBytes(32).toString('base64url');

export const port = (): string => process.env.PORT ?? '3000';

/** Where clients and browsers reach the app. */
export const publicOrigin = (): string =>
  new URL(process.env.PUBLIC_URL ?? `http://127.0.0.1:${port()}`).origin;
