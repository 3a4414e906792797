import { randomBytes } from 'node:crypto';

/** Nothing that it signs outlives the in-memory database, so each start makes its own. Replicas must share one. */
export const SECRET = randomBytes(32).toString('base64url');
