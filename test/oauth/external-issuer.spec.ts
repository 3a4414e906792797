import { Logger, NotFoundException } from '@nestjs/common';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { importJWK, SignJWT, UnsecuredJWT } from 'jose';
import { externalIssuer, type ExternalIssuerOptions } from 'nestjs-mcp-tools/oauth';
import { Provider } from 'oidc-provider';
import { advanceClock, closeApps, newUsers, PLATFORMS, SCOPES, startApp } from './support/app.js';
import type { Platform } from './support/app.js';
import { call, form, read } from './support/flow.js';
import { closeServers, serve } from './support/loopback.js';

const RESOURCE = 'https://cars.example/mcp';

function newKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID() };
}
const [key, nextKey] = [newKey(), newKey()];

let issuer: string;
let listener: RequestListener;
let requests: string[];

/** A real authorization server, which signs with the first of its keys. */
function runProvider(...keys: object[]) {
  const client = { client_id: 'manager', client_secret: 'secret', redirect_uris: [], response_types: [] };
  listener = new Provider(issuer, {
    jwks: { keys },
    clients: [{ ...client, grant_types: ['client_credentials'] }],
    ttl: { ClientCredentials: 3600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: 'car:read car:write car:delete', accessTokenFormat: 'jwt' }),
      },
    },
  }).callback();
}

async function issued(scope = 'car:read', resource = RESOURCE): Promise<string> {
  const body = form({ grant_type: 'client_credentials', scope, resource });
  const headers = { authorization: `Basic ${btoa('manager:secret')}` };
  return (await read(fetch(`${issuer}/token`, { method: 'POST', headers, body }))).body.access_token;
}

const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;
const claims = () => ({ iss: issuer, aud: RESOURCE, sub: 'manager', scope: 'car:read', exp: inSeconds(600) });

/** For the shapes of token that the provider will not make. */
async function signed(changes: object, signer = key): Promise<string> {
  return new SignJWT({ ...claims(), ...changes })
    .setProtectedHeader({ alg: 'RS256', kid: key.kid })
    .sign(await importJWK(signer, 'RS256'));
}

async function start(options: Partial<ExternalIssuerOptions> = {}, platform?: Platform, auth = {}) {
  const oauth = externalIssuer({ resource: RESOURCE, issuer, scopes: SCOPES, ...options });
  return `${await startApp({ auth: { oauth, ...auth } }, { platform })}/mcp`;
}

beforeEach(async () => {
  jest.spyOn(console, 'warn').mockImplementation();
  requests = [];
  issuer = await serve((request, response) => {
    requests.push(request.url!);
    listener(request, response);
  });
  runProvider(key);
});

afterEach(async () => {
  jest.restoreAllMocks();
  closeServers();
  await closeApps();
});

describe.each(PLATFORMS)('an external issuer on %s', (platform) => {
  it('is named in the metadata that a 401 points to', async () => {
    const endpoint = await start({}, platform);
    const path = '/.well-known/oauth-protected-resource/mcp';
    expect(await call(endpoint, undefined)).toMatchObject({
      status: 401,
      challenge: `Bearer resource_metadata="https://cars.example${path}", scope="car:read car:write"`,
    });
    const { body } = await read(fetch(new URL(path, endpoint)));
    expect(body).toMatchObject({ resource: RESOURCE, authorization_servers: [issuer] });
  });

  it('has its tokens accepted, cut to the scopes on offer', async () => {
    const endpoint = await start({}, platform);
    const token = await issued('car:read car:delete');
    expect((await call(endpoint, token)).output).toBe('manager');
    expect((await call(endpoint, token, 'delete_car')).status).toBe(403);
    expect(await call(endpoint, token, 'add_car')).toMatchObject({
      status: 403,
      challenge: expect.stringMatching(/insufficient_scope.*scope="car:read car:write"/),
    });
  });

  it('that cannot be reached is a 503, until it is back', async () => {
    const token = await issued();
    listener = (request) => request.socket.destroy();
    const endpoint = await start({}, platform);
    expect((await call(endpoint, token)).status).toBe(503);
    runProvider(key);
    expect((await call(endpoint, token)).status).toBe(200);
  });
});

describe("an external issuer's token", () => {
  it.each<[string, () => Promise<string> | string, string]>([
    ['is for another audience', () => issued('car:read', 'https://other.example/mcp'), 'another audience'],
    ['has no audience', () => signed({ aud: undefined }), 'has no aud claim'],
    ['has just expired', () => signed({ exp: inSeconds(-1) }), 'has expired'],
    ['never expires', () => signed({ exp: undefined }), 'exp claim'],
    ['is not yet valid', () => signed({ nbf: inSeconds(300) }), 'nbf claim'],
    ['has no subject', () => signed({ sub: undefined }), 'sub claim'],
    ['is bound to a key', () => signed({ cnf: { jkt: 'thumbprint' } }), 'bound to a key'],
    ['is signed by another key', () => signed({}, nextKey), 'not signed'],
    ['is unsigned', () => new UnsecuredJWT(claims()).encode(), 'not signed'],
    [
      'uses the public key as a shared secret',
      () =>
        new SignJWT(claims())
          .setProtectedHeader({ alg: 'HS256', kid: key.kid })
          .sign(new TextEncoder().encode(key.n)),
      'not signed',
    ],
  ])('is a 401, which no other authentication overrules, where it %s', async (_name, token, cause) => {
    const endpoint = await start({}, 'express', { authenticate: () => ({ user: { id: 'ci' } }) });
    const { status, challenge, text } = await call(endpoint, await token());
    expect(status).toBe(401);
    expect(challenge).toContain('error="invalid_token"');
    expect(text).toContain(cause);
  });

  it("leaves the app's own JWTs and keys to its other authentication", async () => {
    const authenticate = () => ({ user: { id: 'ci' }, permissions: ['car:read'] });
    const [shared, alone] = [await start({}, 'express', { authenticate }), await start()];
    for (const token of [await signed({ iss: 'the app' }), await signed({ iss: 7 }), 'key', 'a.b.c']) {
      expect((await call(shared, token)).output).toBe('ci');
      expect((await call(alone, token)).status).toBe(401);
    }
    expect(requests).toEqual([]);
  });

  it("for one named server, with or without a query, is refused by the others, which share the resource's", async () => {
    const oauth = externalIssuer({ resource: RESOURCE, issuer, scopes: SCOPES });
    const origin = await startApp({
      auth: { oauth },
      path: '/mcp/:server',
      servers: { sales: {}, service: {} },
    });
    for (const [aud, expected] of [
      [RESOURCE, [200, 200]],
      [`${RESOURCE}/sales`, [200, 401]],
      [`${RESOURCE}/sales?toolsets=cars`, [200, 401]],
      [`${RESOURCE}/sales/more`, [401, 401]],
    ] as const) {
      const token = await signed({ aud });
      const statusAt = async (server: string) => (await call(`${origin}/mcp/${server}`, token)).status;
      expect([await statusAt('sales'), await statusAt('service')]).toEqual(expected);
    }
    const { body } = await read(fetch(`${origin}/.well-known/oauth-protected-resource/mcp/sales?team=a`));
    expect(body.resource).toBe(`${RESOURCE}/sales`);
  });

  it('expires, though the server has just seen it', async () => {
    const endpoint = await start();
    const token = await signed({ exp: inSeconds(20) });
    expect((await call(endpoint, token)).status).toBe(200);
    advanceClock(20_000);
    expect((await call(endpoint, token)).status).toBe(401);
  });

  it("is cut to its user's permissions, and ends with the user", async () => {
    const users = newUsers();
    const endpoint = await start({ userOf: ({ sub }) => users.get(sub) });
    const token = await signed({ sub: 'viewer', scope: 'car:read car:write' });
    expect((await call(endpoint, token)).output).toBe('viewer');
    expect((await call(endpoint, token, 'add_car')).status).toBe(403);
    users.delete('viewer');
    expect((await call(endpoint, token)).status).toBe(401);
  });

  it('ends with a user for whom userOf throws a 404', async () => {
    const endpoint = await start({ userOf: () => Promise.reject(new NotFoundException()) });
    expect((await call(endpoint, await signed({}))).challenge).toContain('invalid_token');
  });

  it('gives no permission through a claim other than its scopes', async () => {
    const token = await signed({ permissions: ['car:write'] });
    expect((await call(await start(), token, 'add_car')).status).toBe(403);
  });

  it('gives each request claims of its own', async () => {
    const userOf = (seen: any) => ({ id: (seen.sub += '!'), permissions: ['car:read'] });
    const [endpoint, token] = [await start({ userOf }), await issued()];
    await call(endpoint, token);
    expect((await call(endpoint, token)).output).toBe('manager!');
  });

  it.each([{ aud: ['other', RESOURCE] }, { scope: undefined, scp: ['car:read'] }, { nbf: inSeconds(25) }])(
    'is accepted in the shape %#',
    async (shape) => {
      expect((await call(await start(), await signed(shape))).output).toBe('manager');
    },
  );

  it("may have Entra's shape: a client ID as audience, and scopes requested under a prefix", async () => {
    const audience = randomUUID();
    const endpoint = await start({ audience, scopePrefix: `${RESOURCE}/` });
    const token = await signed({ aud: audience, scope: undefined, scp: 'car:read' });
    expect((await call(endpoint, token)).output).toBe('manager');
    expect((await call(endpoint, await issued())).challenge).toContain(
      `scope="${RESOURCE}/car:read ${RESOURCE}/car:write"`,
    );
  });

  it('may carry its scopes under the prefix by which they were requested', async () => {
    const endpoint = await start({ scopePrefix: `${RESOURCE}/` });
    const token = await signed({ scope: `${RESOURCE}/car:read https://other.example/car:write` });
    expect((await call(endpoint, token)).output).toBe('manager');
    expect((await call(endpoint, token, 'add_car')).status).toBe(403);
  });
});

describe("an external issuer with permissions: 'user'", () => {
  it("gives a token without custom scopes its user's permissions, and asks for no scope", async () => {
    const users = newUsers();
    const endpoint = await start({
      permissions: 'user',
      scopes: undefined,
      audience: 'authenticated',
      userOf: ({ sub }) => users.get(sub),
    });
    const token = await signed({ sub: 'viewer', aud: 'authenticated', scope: 'email car:write' });
    expect((await call(endpoint, token)).output).toBe('viewer');
    expect((await call(endpoint, token, 'opening_hours')).output).toBe('9 to 5');
    expect(await call(endpoint, token, 'add_car')).toMatchObject({ status: 403, challenge: null });
    users.get('viewer')!.permissions.push('car:write');
    expect((await call(endpoint, token, 'add_car')).output).toBe('added');

    expect((await call(endpoint, undefined)).challenge).not.toContain('scope');
    const { body } = await read(fetch(new URL('/.well-known/oauth-protected-resource', endpoint)));
    expect(body).not.toHaveProperty('scopes_supported');
  });
});

describe("an external issuer's keys", () => {
  const keyFetches = () => requests.filter((url) => url === '/jwks').length;

  it('are found and fetched once for many callers', async () => {
    const endpoint = await start();
    const tokens = await Promise.all([1, 2, 3, 4, 5].map(() => issued()));
    requests = [];
    const calls = await Promise.all(tokens.map((token) => call(endpoint, token)));
    expect(calls.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
    expect(requests).toEqual(['/.well-known/oauth-authorization-server', '/jwks']);
  });

  it('rotate: a new one is fetched on sight, and a withdrawn one stops working', async () => {
    const endpoint = await start();
    const old = await issued();
    expect((await call(endpoint, old)).status).toBe(200);

    runProvider(nextKey, key);
    advanceClock(1001);
    expect((await call(endpoint, await issued())).status).toBe(200);
    expect((await call(endpoint, old)).status).toBe(200);
    expect(keyFetches()).toBe(2);

    runProvider(nextKey);
    advanceClock(11 * 60_000);
    expect((await call(endpoint, old)).status).toBe(401);
  });

  it('are asked for less and less often while they are down, and within 30 seconds of coming back', async () => {
    const [endpoint, token] = [await start({ jwksUri: `${issuer}/jwks` }), await signed({})];
    const provider = listener;
    listener = (_request, response) => response.writeHead(502).end();
    let now = Date.now();
    jest.spyOn(Date, 'now').mockImplementation(() => now);
    for (let second = 0; second < 60; second++, now += 1000)
      expect((await call(endpoint, token)).status).toBe(503);
    expect(keyFetches()).toBe(7);

    listener = provider;
    now += 30_000;
    expect((await call(endpoint, token)).status).toBe(200);
  });

  it('that are cached keep working while the fetch of an unknown one fails', async () => {
    const endpoint = await start();
    await call(endpoint, await signed({}));
    runProvider(nextKey);
    const unknown = await issued();
    listener = (_request, response) => response.end('<html>');
    advanceClock(1001);
    for (let tries = 0; tries < 3; tries++) expect((await call(endpoint, unknown)).status).toBe(503);
    expect((await call(endpoint, await signed({ jti: 'new' }))).status).toBe(200);
  });

  it('come from jwksUri without discovery, and an error there is a 503', async () => {
    const token = await signed({});
    expect((await call(await start({ jwksUri: `${issuer}/jwks` }), token)).status).toBe(200);
    expect(requests).toEqual(['/jwks']);
    expect((await call(await start({ jwksUri: `${issuer}/missing` }), token)).status).toBe(503);
  });

  it('are found for an issuer with a path that has only OpenID Connect discovery', async () => {
    const provider = listener;
    const realm = `${issuer}/realms/cars`;
    listener = (request, response) =>
      request.url === '/realms/cars/.well-known/openid-configuration'
        ? response.end(JSON.stringify({ issuer: realm, jwks_uri: `${issuer}/jwks` }))
        : provider(request, response);
    expect((await call(await start({ issuer: realm }), await signed({ iss: realm }))).status).toBe(200);
  });

  it('are refused where the metadata names another issuer, and the log gives the fix once', async () => {
    const endpoint = await start({ issuer: `${issuer}/` });
    const logged = jest.spyOn(Logger.prototype, 'error');
    const token = await issued();
    expect((await call(endpoint, token)).status).toBe(503);
    await call(endpoint, token);
    const fixes = logged.mock.calls.filter(([line]) => line.includes('Set issuer to exactly that'));
    expect(fixes).toHaveLength(1);
    expect(keyFetches()).toBe(0);
  });
});

it.each([
  [{ issuer: 'login.example' }, /issuer is "login.example". Give an https URL/],
  [{ issuer: undefined }, /issuer is undefined/],
  [{ jwksUri: 'http://login.example/keys' }, /`jwksUri` must be an https URL/],
  [{ audience: '' }, /`audience` must be a string that is not empty/],
  [{ scopePrefix: '"' }, /scopePrefix/],
  [{ scopes: undefined }, /scopes must map each scope/],
  [{ permissions: 'user' } as const, /permissions: 'user' needs userOf/],
  [{ permissions: 'all' } as object, /`permissions` must be 'scopes' or 'user'/],
  [
    { userof: () => undefined } as object,
    /externalIssuer: `userof` is no option here. Did you mean `userOf`/,
  ],
  [{ userOf: null } as object, /`userOf` must be a function/],
])('the boot fails on %j, naming the fix', async (options, message) => {
  await expect(start(options)).rejects.toThrow(message);
});
