import { type Owner, ownerOf } from '../auth/owner.js';
import { attempt } from '../utils/values.js';
import type { Call } from './call.js';

/** Whom a cursor is for. It is taken just after the guards, since an interceptor may add a tenant later. */
export interface Reader {
  id: string;
  /** Whose share of the store is used. */
  owner: Pick<Owner, 'id' | 'account'>;
}

/** Callers without an id have one share between them, and are told apart by their credentials. */
const STRANGERS = { id: '', account: '' };

export function readerOf({ server, request, channel }: Call): Reader {
  const owner = attempt(() => ownerOf(server.options, request));
  if (owner) return { id: `${server.key} ${owner.id}`, owner };
  const { authorization, cookie, 'x-api-key': key } = channel.request.headers;
  return {
    id: JSON.stringify([server.key, authorization ?? key ?? (request.user ? cookie : null)]),
    owner: STRANGERS,
  };
}
