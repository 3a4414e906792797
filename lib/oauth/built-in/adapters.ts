import { errors, type Adapter, type AdapterPayload } from 'oidc-provider';
import type { Grants } from './grants.js';
import type { Settings } from './options.js';
import { sha256 } from '../../sha256.js';
import { Records, type Expiring } from './records.js';
import { familyOf } from './token-format.js';

export interface PayloadRecord extends Expiring {
  payload: AdapterPayload;
}

interface TokenRecord extends PayloadRecord {
  unusedHash?: string;
}

const DAY_MS = 86_400_000;
const UNUSED_CLIENT_TTL_MS = DAY_MS;
/** Clients remember their id long after their tokens, and a forgotten id strands the person on an error page. */
const USED_CLIENT_GRACE_MS = 365 * DAY_MS;

const keepsNothing: Adapter = {
  upsert: async () => {},
  find: async () => {},
  findByUid: async () => {},
  findByUserCode: async () => {},
  consume: async () => {},
  destroy: async () => {},
  revokeByGrantId: async () => {},
};

/**
 * Keeps oidc-provider's models in the module's store. Its sessions and interactions are not kept: the app's login is
 * the only one, so none can outlive it.
 */
export function storeAdapters(settings: Settings, grants: Grants): (model: string) => Adapter {
  const clients = new Records<PayloadRecord>(settings, 'client');

  const clientAdapter: Adapter = {
    ...keepsNothing,
    upsert: (id, payload) => clients.set(id, { payload, expiresAt: Date.now() + UNUSED_CLIENT_TTL_MS }),
    find: async (id) => (await clients.get(id))?.payload,
  };

  const grantAdapter: Adapter = {
    ...keepsNothing,
    async find(id) {
      const grant = await grants.get(id);
      if (!grant) return undefined;
      const resources = { [settings.resource]: grant.scopes.join(' ') };
      return { jti: id, accountId: grant.userId, clientId: grant.clientId, resources };
    },
    destroy: (id) => grants.revoke(id),
  };

  /** Tokens for which `slotOf` agrees replace one another, and the replaced ones count as used. */
  function tokenAdapter(
    kind: string,
    slotOf: (token: string) => string | undefined = (token) => token,
  ): Adapter {
    const tokens = new Records<TokenRecord>(settings, kind);
    const isUsed = (token: string, record: TokenRecord) => record.unusedHash !== sha256(token);
    return {
      ...keepsNothing,
      // `jti` is the token itself.
      async upsert(token, { jti: _token, ...payload }, expiresIn = 0) {
        const expiresAt = Date.now() + expiresIn * 1000;
        await Promise.all([
          tokens.set(slotOf(token) as string, { payload, unusedHash: sha256(token), expiresAt }),
          grants.extend(payload.grantId as string, expiresAt),
          clients.extend(payload.clientId as string, expiresAt + USED_CLIENT_GRACE_MS),
        ]);
      },
      async find(token) {
        const slot = slotOf(token);
        const record = slot === undefined ? undefined : await tokens.get(slot);
        return record && { ...record.payload, jti: token, consumed: isUsed(token, record) };
      },
      async consume(token) {
        let grantId: string | undefined;
        const first = await tokens.update(slotOf(token) as string, (record) => {
          grantId = record?.payload.grantId;
          if (!record || isUsed(token, record)) return undefined;
          return { ...record, unusedHash: undefined };
        });
        if (first) return;
        if (grantId) await grants.revoke(grantId);
        throw new errors.InvalidGrant('code or refresh token already used');
      },
      // `destroy` stays idle: a token ends with its grant, and a retried revocation must still find it.
    };
  }

  const adapters: Record<string, Adapter> = {
    Client: clientAdapter,
    Grant: grantAdapter,
    AuthorizationCode: tokenAdapter('code'),
    AccessToken: tokenAdapter('access'),
    RefreshToken: tokenAdapter('refresh', familyOf),
  };
  return (model) => adapters[model] ?? keepsNothing;
}
