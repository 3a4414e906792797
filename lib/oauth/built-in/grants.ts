import { randomUUID } from 'node:crypto';
import type { Settings } from './options.js';
import { Records, type Expiring } from './records.js';

/**
 * One person's consent to one client. Every token belongs to a grant, and ends with it.
 *
 * @example
 * const grants: OAuthGrant[] = await issuer.listGrants(user.id);
 */
export interface OAuthGrant {
  id: string;
  clientId: string;
  /** Chosen by the client: escape it. */
  clientName: string;
  /** Where the person was sent back to. */
  redirectHost: string;
  scopes: string[];
  createdAt: Date;
  /** When it ends, unless the client refreshes its token first. */
  expiresAt: Date;
}

export interface GrantRecord extends Expiring {
  userId: string;
  clientId: string;
  clientName: string;
  redirectHost: string;
  scopes: string[];
  createdAt: number;
}

interface UserGrants extends Expiring {
  grants: { id: string; expiresAt: number }[];
}

const MAX_GRANTS_PER_USER = 100;

export class Grants {
  readonly #grants: Records<GrantRecord>;
  readonly #byUser: Records<UserGrants>;

  constructor(settings: Settings) {
    this.#grants = new Records(settings, 'grant');
    this.#byUser = new Records(settings, 'user');
  }

  get(id: string): Promise<GrantRecord | undefined> {
    return this.#grants.get(id);
  }

  async create(grant: GrantRecord): Promise<string> {
    const id = randomUUID();
    await this.#index(grant.userId, id, grant.expiresAt);
    await this.#grants.set(id, grant);
    return id;
  }

  /** Keeps a grant for as long as a token that it has just issued. */
  async extend(id: string, expiresAt: number): Promise<void> {
    const grant = await this.get(id);
    if (!grant || grant.expiresAt >= expiresAt) return;
    await this.#index(grant.userId, id, expiresAt);
    await this.#grants.extend(id, expiresAt);
  }

  async revoke(id: string): Promise<void> {
    const grant = await this.get(id);
    if (!grant) return;
    await this.#grants.delete(id);
    await this.#byUser.update(
      grant.userId,
      (index) => index && { ...index, grants: index.grants.filter((entry) => entry.id !== id) },
    );
  }

  async list(userId: string): Promise<OAuthGrant[]> {
    const entries = (await this.#byUser.get(userId))?.grants ?? [];
    const found = await Promise.all(
      entries.map(async ({ id }) => {
        const grant = await this.get(id);
        return grant ? [describe(id, grant)] : [];
      }),
    );
    return found.flat().sort((a, b) => b.createdAt.getTime() - a.createdAt.getTime());
  }

  /** Runs before the grant itself is written, so that a failure between the two hides no live grant. */
  async #index(userId: string, id: string, expiresAt: number): Promise<void> {
    let surplus: UserGrants['grants'] = [];
    await this.#byUser.update(userId, (index) => {
      const live = (index?.grants ?? []).filter((entry) => entry.expiresAt > Date.now());
      const others = live.filter((entry) => entry.id !== id);
      const own = live.find((entry) => entry.id === id);
      others.sort((a, b) => b.expiresAt - a.expiresAt);
      surplus = others.slice(MAX_GRANTS_PER_USER - 1);
      return {
        grants: [{ id, expiresAt: Math.max(expiresAt, own?.expiresAt ?? 0) }, ...others],
        expiresAt: Math.max(expiresAt, index?.expiresAt ?? 0),
      };
    });
    await Promise.all(surplus.map((entry) => this.revoke(entry.id)));
  }
}

function describe(id: string, grant: GrantRecord): OAuthGrant {
  return {
    id,
    clientId: grant.clientId,
    clientName: grant.clientName,
    redirectHost: grant.redirectHost,
    scopes: grant.scopes,
    createdAt: new Date(grant.createdAt),
    expiresAt: new Date(grant.expiresAt),
  };
}
