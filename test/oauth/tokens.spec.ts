import { NotFoundException, UnauthorizedException } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStore, type McpStore } from 'nestjs-mcp-tools';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';
import { advanceClock, closeApps, PLATFORMS, SCOPES, startIssuerApp } from './support/app.js';
import type { IssuerApp } from './support/app.js';
import { call, Flow, register, rpc } from './support/flow.js';

const MINUTE = 60_000;
const HOUR = 3_600_000;
const DAY = 24 * HOUR;

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

function expectRefusal(response: { status: number; body: any }, error: string, cause = /./) {
  expect(response.status).toBe(400);
  expect(response.body).toMatchObject({ error, error_description: expect.stringMatching(cause) });
}

describe.each(PLATFORMS)('tokens on %s', (platform) => {
  let app: IssuerApp;
  let flow: Flow;
  const statusOf = async (token: string) => (await call(app.resource, token)).status;

  beforeEach(async () => {
    app = await startIssuerApp({ platform });
    flow = await Flow.registered(app);
  });

  it('come as a prefixed pair, without the client asking for offline_access', async () => {
    const { body, headers } = await flow.redeem(await flow.code({ scope: 'car:read' }));
    expect(body).toEqual({
      access_token: expect.stringMatching(/^mcpo_[\w-]{43}$/),
      refresh_token: expect.stringMatching(/^mcpo_/),
      token_type: 'Bearer',
      expires_in: 3600,
      scope: 'car:read',
    });
    expect(headers.get('cache-control')).toBe('no-store');
    expect((await call(app.resource, body.access_token)).output).toBe('manager');
  });

  it.each([
    ['a wrong verifier', { code_verifier: 'x'.repeat(43) }, /code_verifier does not match/],
    ['no verifier', { code_verifier: undefined }, /code_verifier must be provided/],
    ['a changed redirect URI', { redirect_uri: 'https://client.example/other' }, /redirect_uri/],
  ])('are refused for %s, which does not spend the code', async (_name, fields, cause) => {
    const code = await flow.code();
    expectRefusal(await flow.redeem(code, fields), 'invalid_grant', cause);
    expect((await flow.redeem(code)).status).toBe(200);
  });

  it('are refused for another audience', async () => {
    const resource = 'https://other.example/mcp';
    expectRefusal(await flow.redeem(await flow.code(), { resource }), 'invalid_target');
    const { refresh_token } = await flow.tokens();
    expectRefusal(await flow.refresh(refresh_token, { resource }), 'invalid_target');
  });

  it('are refused to another client', async () => {
    const { client_id } = (await register(app)).body;
    expectRefusal(await flow.redeem(await flow.code(), { client_id }), 'invalid_grant', /client/);
    const { refresh_token } = await flow.tokens();
    expectRefusal(await flow.refresh(refresh_token, { client_id }), 'invalid_grant', /client/);
  });

  it('are refused for a code that is a minute old', async () => {
    const code = await flow.code();
    advanceClock(61_000);
    expectRefusal(await flow.redeem(code), 'invalid_grant');
  });

  it('end when their code is used again', async () => {
    const code = await flow.code();
    const { body } = await flow.redeem(code);
    expect(await statusOf(body.access_token)).toBe(200);
    expectRefusal(await flow.redeem(code), 'invalid_grant', /already consumed/);
    expect(await statusOf(body.access_token)).toBe(401);
  });

  it('rotate, and all end when an old refresh token comes back', async () => {
    const first = await flow.tokens();
    const second = (await flow.refresh(first.refresh_token)).body;
    advanceClock(MINUTE);
    const third = (await flow.refresh(second.refresh_token)).body;
    expect(new Set([first, second, third].map((tokens) => tokens.refresh_token)).size).toBe(3);
    expect(await statusOf(third.access_token)).toBe(200);

    expectRefusal(await flow.refresh(first.refresh_token), 'invalid_grant', /already used/);
    expect(await statusOf(third.access_token)).toBe(401);
    expectRefusal(await flow.refresh(third.refresh_token), 'invalid_grant');
  });

  it('give every refresh of one minute the same refresh token, so any answer may be the one kept', async () => {
    const first = await flow.tokens();
    const second = (await flow.refresh(first.refresh_token)).body;
    advanceClock(50_000);
    for (const { refresh_token } of [second, first, second]) {
      const { body } = await flow.refresh(refresh_token);
      expect(body.refresh_token).toBe(second.refresh_token);
      expect(await statusOf(body.access_token)).toBe(200);
    }
    advanceClock(HOUR);
    expect((await flow.refresh(second.refresh_token)).status).toBe(200);
  });

  it('end when a replaced refresh token comes back after that minute, which no repeat prolongs', async () => {
    const first = await flow.tokens();
    const second = (await flow.refresh(first.refresh_token)).body;
    advanceClock(40_000);
    expect((await flow.refresh(first.refresh_token)).status).toBe(200);
    advanceClock(21_000);
    expectRefusal(await flow.refresh(first.refresh_token), 'invalid_grant', /already used/);
    expect(await statusOf(second.access_token)).toBe(401);
  });

  it('survive a mangled refresh token', async () => {
    const { refresh_token } = await flow.tokens();
    for (const mangled of [refresh_token.slice(0, -1), `${refresh_token} `, '.']) {
      expectRefusal(await flow.refresh(mangled), 'invalid_grant', /not found/);
    }
    expect((await flow.refresh(refresh_token)).status).toBe(200);
  });

  it('can be narrowed by a refresh, and never widened', async () => {
    const wide = await flow.tokens();
    const narrow = await flow.refresh(wide.refresh_token, { scope: 'car:read offline_access' });
    expect((await call(app.resource, narrow.body.access_token, 'add_car')).status).toBe(403);

    const { refresh_token } = await flow.tokens({ scope: 'car:read' });
    expectRefusal(await flow.refresh(refresh_token, { scope: 'car:write' }), 'invalid_scope');
  });

  it.each(['car:read car:write', 'openid profile car:write car:read offline_access', 'offline_access'])(
    'are refreshed with what was granted, where the client asks for %j',
    async (scope) => {
      const { refresh_token } = await flow.as('viewer').tokens({ scope });
      expect((await flow.refresh(refresh_token, { scope })).body.scope).toBe('car:read');
    },
  );

  it('expire, though the server has just seen them', async () => {
    const { access_token } = await flow.tokens();
    expect(await statusOf(access_token)).toBe(200);
    advanceClock(HOUR + 1);
    const { status, challenge } = await call(app.resource, access_token);
    expect(status).toBe(401);
    expect(challenge).toContain('error="invalid_token"');
  });

  it('last while the client refreshes, and end after 30 idle days', async () => {
    let { refresh_token } = await flow.tokens();
    for (let month = 0; month < 14; month++) {
      advanceClock(29 * DAY);
      ({ refresh_token } = (await flow.refresh(refresh_token)).body);
    }
    expect(await app.issuer.listGrants('manager')).toHaveLength(1);
    advanceClock(31 * DAY);
    expectRefusal(await flow.refresh(refresh_token), 'invalid_grant');
    expect(await app.issuer.listGrants('manager')).toEqual([]);
  });

  it.each(['access_token', 'refresh_token'])('end when the client revokes its %s', async (kind) => {
    const tokens = await flow.tokens();
    const stranger = await Flow.registered(app);
    expect((await stranger.post('revoke', { token: tokens[kind] })).status).toBe(200);
    expect(await statusOf(tokens.access_token)).toBe(200);

    expect((await flow.post('revoke', { token: tokens[kind] })).status).toBe(200);
    expect(await statusOf(tokens.access_token)).toBe(401);
    expectRefusal(await flow.refresh(tokens.refresh_token), 'invalid_grant');
    expect((await flow.post('revoke', { token: tokens[kind] })).status).toBe(200);
  });

  it('end when their user is deleted', async () => {
    const tokens = await flow.tokens();
    expect(await statusOf(tokens.access_token)).toBe(200);
    app.users.delete('manager');
    expect(await statusOf(tokens.access_token)).toBe(401);
    expectRefusal(await flow.refresh(tokens.refresh_token), 'invalid_grant', /account not found/);
  });

  it('cannot stand in for one another', async () => {
    const tokens = await flow.tokens();
    expect(await statusOf(tokens.refresh_token)).toBe(401);
    expectRefusal(await flow.refresh(tokens.access_token), 'invalid_grant');
  });

  it('reach only the tools of their scopes, and step up to the rest', async () => {
    const narrow = await Flow.registered(app, { scope: 'car:read' });
    const { access_token } = await narrow.tokens({ scope: 'car:read' });
    const listed = (await rpc(app.resource, access_token, 'tools/list')).body.result.tools;
    expect(listed.map((tool: any) => tool.name)).toEqual(['who_am_i']);

    const { status, challenge, body } = await call(app.resource, access_token, 'add_car');
    expect(status).toBe(403);
    expect(body.error.message).toContain('car:write');
    expect(challenge).toBe(
      `Bearer error="insufficient_scope", resource_metadata="${app.origin}/.well-known/oauth-protected-resource/mcp", scope="car:read car:write"`,
    );
    const wide = await narrow.tokens({ scope: 'car:read car:write' });
    expect((await call(app.resource, wide.access_token, 'add_car')).output).toBe('added');
  });

  it.each([
    ['a permission that is not on offer', 'manager', 'delete_car'],
    ["a scope beyond the user's own permissions", 'viewer', 'add_car'],
    ['a tool without permissions', 'manager', 'opening_hours'],
  ])('are refused %s, with no invitation to consent again', async (_name, user, tool) => {
    const { access_token } = await flow.as(user).tokens();
    const { status, challenge } = await call(app.resource, access_token, tool);
    expect(status).toBe(403);
    expect(challenge ?? '').not.toContain('insufficient_scope');
  });

  it('lose a scope as soon as the user loses the permission', async () => {
    const { access_token } = await flow.tokens();
    expect((await call(app.resource, access_token, 'add_car')).output).toBe('added');
    app.users.get('manager')!.permissions = ['car:read'];
    expect((await call(app.resource, access_token, 'add_car')).status).toBe(403);
  });
});

describe('grants', () => {
  it('are listed for their user, who alone can revoke one', async () => {
    const app = await startIssuerApp();
    const flow = await Flow.registered(app);
    const older = await flow.tokens();
    advanceClock(1000);
    const other = await Flow.registered(app);
    const newer = await other.tokens({ scope: 'car:read' });

    const grants = await app.issuer.listGrants('manager');
    expect(grants).toHaveLength(2);
    expect(grants[0]).toEqual({
      id: expect.any(String),
      clientId: other.clientId,
      clientName: 'Test client',
      redirectHost: 'client.example',
      scopes: ['car:read'],
      createdAt: expect.any(Date),
      lastUsedAt: expect.any(Date),
      expiresAt: expect.any(Date),
    });
    expect(await app.issuer.listGrants('viewer')).toEqual([]);
    expect(await app.issuer.revokeGrant('viewer', grants[0]!.id)).toBe(false);
    expect((await call(app.resource, newer.access_token)).status).toBe(200);

    expect(await app.issuer.revokeGrant('manager', grants[0]!.id)).toBe(true);
    expect((await call(app.resource, newer.access_token)).status).toBe(401);
    expect((await call(app.resource, older.access_token)).status).toBe(200);
    expect(await app.issuer.listGrants('manager')).toEqual([grants[1]]);
  });

  it('are one for a client that connects again, whose other devices stay signed in with no more than the last choice', async () => {
    const app = await startIssuerApp();
    const flow = await Flow.registered(app);
    const laptop = await flow.tokens();
    expect((await call(app.resource, laptop.access_token, 'add_car')).status).toBe(200);
    const desktop = await flow.tokens({ scope: 'car:read' });

    const grants = await app.issuer.listGrants('manager');
    expect(grants).toMatchObject([{ scopes: ['car:read'] }]);
    expect((await call(app.resource, laptop.access_token)).status).toBe(200);
    expect((await call(app.resource, laptop.access_token, 'add_car')).status).toBe(403);
    expect((await flow.refresh(laptop.refresh_token)).body.scope).toBe('car:read');

    await flow.tokens();
    expect((await call(app.resource, desktop.access_token, 'add_car')).status).toBe(403);
    await app.issuer.revokeGrant('manager', grants[0]!.id);
    for (const { access_token } of [laptop, desktop])
      expect((await call(app.resource, access_token)).status).toBe(401);
    expect(await app.issuer.listGrants('manager')).toEqual([]);
  });

  it('record their last use, and serve the call even where that cannot be written', async () => {
    const store = memoryStore();
    const app = await startIssuerApp({ mcp: { store } });
    const { access_token } = await (await Flow.registered(app)).tokens();
    advanceClock(10 * MINUTE);
    const before = Date.now();
    jest.spyOn(store, 'swap').mockRejectedValueOnce(new Error('full'));
    const lastUses = [];
    for (let calls = 0; calls < 2; calls++) {
      expect((await call(app.resource, access_token)).status).toBe(200);
      lastUses.push((await app.issuer.listGrants('manager'))[0]!.lastUsedAt!.getTime());
    }
    expect(lastUses.map((time) => time >= before)).toEqual([false, true]);
  });

  it('stop at 100 for a user, and the longest idle one goes', async () => {
    const app = await startIssuerApp({ issuer: { registrationsPerHour: { perAddress: 101 } } });
    const idle = await (await Flow.registered(app)).tokens();
    for (let made = 0; made < 100; made++) await (await Flow.registered(app)).tokens();
    expect(await app.issuer.listGrants('manager')).toHaveLength(100);
    expect((await call(app.resource, idle.access_token)).status).toBe(401);
  });
});

describe('a refresh', () => {
  it('can be retried where the store failed after the rotation', async () => {
    const store = memoryStore();
    const app = await startIssuerApp({ mcp: { store } });
    const flow = await Flow.registered(app);
    const { refresh_token } = await flow.tokens();
    const set = store.set.bind(store);
    const failing = jest
      .spyOn(store, 'set')
      .mockImplementation((key, ...rest) =>
        key.includes(':access:') ? Promise.reject(new Error('down')) : set(key, ...rest),
      );
    expect((await flow.refresh(refresh_token)).status).toBe(503);
    failing.mockRestore();
    const { body } = await flow.refresh(refresh_token);
    expect((await call(app.resource, body.access_token)).status).toBe(200);
  });

  it('prolongs a refresh token that lasts less than a minute', async () => {
    const flow = await Flow.registered(await startIssuerApp({ issuer: { refreshTokenTtlMs: 20_000 } }));
    let { refresh_token } = await flow.tokens();
    for (let round = 0; round < 6; round++) {
      advanceClock(15_000);
      ({ refresh_token } = (await flow.refresh(refresh_token)).body);
    }
    expect(refresh_token).toBeDefined();
  });

  it('works under a new secret', async () => {
    const store = memoryStore();
    const before = await startIssuerApp({ mcp: { store } });
    const flow = await Flow.registered(before);
    const { refresh_token } = (await flow.refresh((await flow.tokens()).refresh_token)).body;
    const after = await startIssuerApp({
      mcp: { store, secret: 'another secret, which is just as long as the first' },
      issuer: { resource: before.resource },
    });
    advanceClock(HOUR);
    expect((await new Flow(after, flow.clientId).refresh(refresh_token)).status).toBe(200);
  });
});

describe('one user cannot fill the store', () => {
  it('by refreshing, and loses no token for trying', async () => {
    const app = await startIssuerApp();
    const flow = await Flow.registered(app);
    let { refresh_token } = await flow.tokens();
    for (let made = 0; made < 500; made++) ({ refresh_token } = (await flow.refresh(refresh_token)).body);

    const refused = await flow.refresh(refresh_token);
    expect(refused).toMatchObject({ status: 429, body: { error: 'too_many_requests' } });
    expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(3000);
    expect((await flow.refresh((await flow.as('viewer').tokens()).refresh_token)).status).toBe(200);
    advanceClock(HOUR);
    expect((await flow.refresh(refresh_token)).status).toBe(200);
  }, 60_000);

  it('by consenting', async () => {
    const flow = await Flow.registered(await startIssuerApp());
    await flow.tokens();
    const { text } = await flow.authorize({ state: 'another request' });
    for (let made = 1; made < 200; made++) expect((await flow.decide(text)).status).toBe(303);

    expect(await flow.decide(text)).toMatchObject({ status: 429, location: null });
    expect((await flow.decide(text, 'deny')).answer.error).toBe('access_denied');
    expect(await flow.as('viewer').code()).toBeDefined();
    advanceClock(DAY);
    expect(await flow.as('manager').code()).toBeDefined();
  }, 60_000);
});

describe('the endpoint', () => {
  it.each([NotFoundException, UnauthorizedException])(
    'takes a thrown %p from userOf as no user',
    async (Thrown) => {
      const userOf = jest.fn().mockResolvedValue({ id: 'manager', permissions: ['car:read'] });
      const app = await startIssuerApp({ issuer: { userOf } });
      const flow = await Flow.registered(app);
      const tokens = await flow.tokens();

      userOf.mockRejectedValue(new Thrown());
      expect((await call(app.resource, tokens.access_token)).challenge).toContain('invalid_token');
      expectRefusal(await flow.refresh(tokens.refresh_token), 'invalid_grant', /account not found/);
      expect((await flow.authorize()).status).toBe(403);
    },
  );

  it('answers 503 on every route while the store fails, without its error', async () => {
    const store = memoryStore();
    const app = await startIssuerApp({ mcp: { store } });
    const flow = await Flow.registered(app);
    const [tokens, consent] = [await flow.tokens(), await flow.authorize()];

    const get = jest.spyOn(store, 'get').mockRejectedValue(new Error('ECONNREFUSED redis:6379'));
    const forPrograms = [
      await flow.refresh(tokens.refresh_token),
      await flow.post('revoke', { token: tokens.access_token }),
      await register(app),
    ];
    const forPeople = [await flow.authorize(), await flow.decide(consent.text)];
    const all = [...forPrograms, ...forPeople, await call(app.resource, tokens.access_token)];
    expect(all.map(({ status }) => status)).toEqual([503, 503, 503, 503, 503, 503]);
    for (const { body } of forPrograms) expect(body.error).toBe('temporarily_unavailable');
    for (const { text } of forPeople) expect(text).toContain('Reload this page');
    for (const { text } of all) expect(text).not.toContain('6379');
    await expect(app.issuer.listGrants('manager')).rejects.toMatchObject({ status: 503 });

    get.mockRestore();
    expect((await flow.refresh(tokens.refresh_token)).status).toBe(200);
    expect((await flow.decide(consent.text)).answer.code).toBeDefined();
  });

  it('opens tools without permissions to defaultScope, which no user need hold', async () => {
    const scopes = { ...SCOPES, general: 'Use the general tools' };
    const app = await startIssuerApp({ issuer: { scopes, defaultScope: 'general' } });
    const flow = (await Flow.registered(app)).as('viewer');

    const narrow = await flow.tokens({ scope: 'car:read' });
    const refused = await call(app.resource, narrow.access_token, 'opening_hours');
    expect(refused.status).toBe(403);
    expect(refused.challenge).toContain('scope="car:read general"');
    const { access_token } = await flow.tokens();
    expect((await call(app.resource, access_token, 'opening_hours')).output).toBe('9 to 5');
  });

  it("is shared with the app's API tokens, which never judge one of the issuer's", async () => {
    const authenticate = jest.fn(() => ({ user: { id: 'ci' }, permissions: ['car:read'] }));
    const app = await startIssuerApp({
      issuer: { tokenPrefix: 'cars_oauth_' },
      mcp: { auth: { authenticate } },
    });
    const { access_token } = await (await Flow.registered(app)).tokens();
    expect((await call(app.resource, access_token)).output).toBe('manager');
    expect((await call(app.resource, 'cars_oauth_unknown')).status).toBe(401);
    expect(authenticate).not.toHaveBeenCalled();
    expect((await call(app.resource, 'cars_api_key')).output).toBe('ci');
  });

  it("refuses another audience's token, though both share a store and a secret", async () => {
    const mcp = { store: memoryStore() };
    const [own, other] = [await startIssuerApp({ mcp }), await startIssuerApp({ mcp })];
    const { access_token } = await (await Flow.registered(other)).tokens();
    expect((await call(other.resource, access_token)).status).toBe(200);
    expect((await call(own.resource, access_token)).status).toBe(401);
  });

  it('reads the store once for a call with a token that it has seen', async () => {
    const store = memoryStore();
    const app = await startIssuerApp({ mcp: { store } });
    const { access_token } = await (await Flow.registered(app)).tokens();
    await call(app.resource, access_token);
    const get = jest.spyOn(store, 'get');
    expect((await call(app.resource, access_token)).status).toBe(200);
    expect(get).toHaveBeenCalledTimes(1);
  });
});

describeWithRedis('two replicas on Redis', () => {
  let redis: RedisServer;
  let replicas: IssuerApp[];
  let flow: Flow;
  let twin: Flow;

  /** Delays each read's answer, so that concurrent requests all see the record before any changes it. */
  function slowReads(store: McpStore): McpStore {
    return { ...store, get: async (key) => sleep(10, await store.get(key)) };
  }

  beforeEach(async () => {
    redis = await RedisServer.start();
    const mcp = () => ({ store: slowReads(redisStore(redis.client(), { timeoutMs: 1000 })) });
    const first = await startIssuerApp({ mcp: mcp() });
    const issuer = { resource: first.resource };
    replicas = [first, await startIssuerApp({ platform: 'fastify', mcp: mcp(), issuer })];
    flow = await Flow.registered(first);
    twin = new Flow(replicas[1]!, flow.clientId);
  });
  afterEach(() => redis.close());

  const statuses = (token: string) =>
    Promise.all(replicas.map(async ({ origin }) => (await call(`${origin}/mcp`, token)).status));

  const race = (attempt: (replica: Flow) => ReturnType<Flow['post']>) =>
    Promise.all([flow, twin, flow, twin, flow, twin].map(attempt));

  it('redeem a code once, however many race', async () => {
    const code = await flow.code();
    const responses = await race((replica) => replica.redeem(code, { code_verifier: flow.verifier }));
    const winners = responses.filter(({ status }) => status === 200);
    expect(winners).toHaveLength(1);
    expect(await statuses(winners[0]!.body.access_token)).toEqual([401, 401]);
  });

  it('rotate a refresh token once, and answer all who race', async () => {
    const { refresh_token } = await flow.tokens();
    const responses = await race((replica) => replica.refresh(refresh_token));
    for (const { body } of responses) expect(await statuses(body.access_token)).toEqual([200, 200]);
    const successors = [...new Set(responses.map(({ body }) => body.refresh_token))];
    expect(successors).toHaveLength(1);
    expect(successors[0]).not.toBe(refresh_token);
    advanceClock(HOUR);
    expect((await twin.refresh(successors[0])).status).toBe(200);
  });

  it('both refuse a token at once when one revokes it', async () => {
    const { access_token } = await flow.tokens();
    expect(await statuses(access_token)).toEqual([200, 200]);
    await twin.post('revoke', { token: access_token });
    expect(await statuses(access_token)).toEqual([401, 401]);
  });

  it('never let a refresh bring back a grant that is being revoked', async () => {
    for (let delay = 0; delay <= 100; delay += 10) {
      const tokens = await flow.tokens();
      const [grant] = await replicas[0]!.issuer.listGrants('manager');
      await Promise.all([
        twin.refresh(tokens.refresh_token),
        sleep(delay).then(() => replicas[0]!.issuer.revokeGrant('manager', grant!.id)),
      ]);
      expect(await statuses(tokens.access_token)).toEqual([401, 401]);
    }
  });

  it('list every grant of those made at the same moment', async () => {
    await Promise.all(
      [...replicas, ...replicas, ...replicas].map(async (replica) =>
        (await Flow.registered(replica)).tokens(),
      ),
    );
    expect(await replicas[1]!.issuer.listGrants('manager')).toHaveLength(6);
  });

  it('store no part of a token, under versioned keys that all expire and that refreshes do not multiply', async () => {
    const code = await flow.code();
    const first = (await flow.redeem(code)).body;
    const second = (await flow.refresh(first.refresh_token)).body;

    const client = redis.client();
    const keys = await client.keys('*');
    const stored = [...keys, ...(await client.mget(keys))].join();
    for (const secret of [code, first.access_token, first.refresh_token, second.refresh_token]) {
      for (const part of secret.replace('mcpo_', '').split('.')) expect(stored).not.toContain(part);
    }
    for (const key of keys) {
      expect(key).toMatch(/^mcp:oauth:v1:/);
      expect(await client.pttl(key)).toBeGreaterThan(0);
    }
    expect(keys.filter((key) => key.includes(':refresh:'))).toHaveLength(1);
  });

  it('answer 503 while Redis is down, and lose nothing', async () => {
    const tokens = await flow.tokens();
    await statuses(tokens.access_token);
    redis.pause();
    const [during, refresh, registration] = await Promise.all([
      statuses(tokens.access_token),
      flow.refresh(tokens.refresh_token),
      register(replicas[0]!),
    ]);
    redis.resume();
    expect([...during, registration.status]).toEqual([503, 503, 503]);
    expect(refresh).toMatchObject({ status: 503, body: { error: 'temporarily_unavailable' } });
    expect(await statuses(tokens.access_token)).toEqual([200, 200]);
    expect((await flow.refresh(tokens.refresh_token)).status).toBe(200);
  });
});
