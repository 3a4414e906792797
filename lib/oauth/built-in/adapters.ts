import { errors, type Adapter, type AdapterPayload } from 'oidc-provider';
import { DAY_MS } from '../../utils/durations.js';
import type { Grants } from './grants.js';
import type { Settings } from './options.js';
import { Records, type Expiring } from './records.js';
import type { RefreshTokens } from './refresh-tokens.js';

export interface PayloadRecord extends Expiring {
  payload: AdapterPayload;
}

interface CodeRecord extends PayloadRecord {
  consumed: boolean;
}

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
export function storeAdapters(
  settings: Settings,
  grants: Grants,
  refreshTokens: RefreshTokens,
): (model: string) => Adapter {
  const clients = new Records<PayloadRecord>(settings, 'client');
  const codes = new Records<CodeRecord>(settings, 'code');
  const accessTokens = new Records<PayloadRecord>(settings, 'access');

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

  /** `destroy` stays idle: a token ends with its grant, and a retried revocation must still find it. */
  function tokenAdapter(
    save: (token: string, payload: AdapterPayload, expiresAt: number) => Promise<void>,
    find: Adapter['find'],
  ): Adapter {
    return {
      ...keepsNothing,
      find,
      // `jti` is the token itself.
      async upsert(token, { jti: _token, ...payload }, expiresIn = 0) {
        const expiresAt = Date.now() + expiresIn * 1000;
        await Promise.all([
          save(token, payload, expiresAt),
          grants.extend(payload.grantId as string, expiresAt),
          clients.extend(payload.clientId as string, expiresAt + USED_CLIENT_GRACE_MS),
        ]);
      },
    };
  }

  const codeAdapter: Adapter = {
    ...tokenAdapter(
      (code, payload, expiresAt) => codes.set(code, { payload, consumed: false, expiresAt }),
      async (code) => {
        const record = await codes.get(code);
        return record && { ...record.payload, jti: code, consumed: record.consumed };
      },
    ),
    async consume(code) {
      let grantId: string | undefined;
      const first = await codes.update(code, (record) => {
        grantId = record?.payload.grantId;
        return record?.consumed === false ? { ...record, consumed: true } : undefined;
      });
      if (first) return;
      if (grantId) await grants.revoke(grantId);
      throw new errors.InvalidGrant('authorization code already consumed');
    },
  };

  const adapters: Record<string, Adapter> = {
    Client: clientAdapter,
    Grant: grantAdapter,
    AuthorizationCode: codeAdapter,
    AccessToken: tokenAdapter(
      (token, payload, expiresAt) => accessTokens.set(token, { payload, expiresAt }),
      async (token) => {
        const record = await accessTokens.get(token);
        return record && { ...record.payload, jti: token };
      },
    ),
    RefreshToken: tokenAdapter(
      (token, payload, expiresAt) => refreshTokens.save(token, payload, expiresAt),
      (token) => refreshTokens.find(token),
    ),
  };
  return (model) => adapters[model] ?? keepsNothing;
}
