import { hash } from 'node:crypto';

/** Stored keys and digests are made with it, so its output must not change. */
export function sha256(text: string): string {
  return hash('sha256', text, 'base64url');
}
