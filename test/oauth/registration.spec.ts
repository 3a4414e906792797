import { memoryStore } from 'nestjs-mcp-tools';
import { advanceClock, closeApps, PLATFORMS, startIssuerApp } from './support/app.js';
import { Flow, postJson, read, register } from './support/flow.js';
import { closeServers, serve } from './support/loopback.js';

const DAY = 86_400_000;

afterEach(async () => {
  jest.restoreAllMocks();
  closeServers();
  await closeApps();
});

describe.each(PLATFORMS)('registration on %s', (platform) => {
  it.each([
    {},
    { token_endpoint_auth_method: 'private_key_jwt' },
    { application_type: 'web', scope: 'unknown', logo_uri: '', client_uri: null },
    { grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'] },
    { client_id: 'https://client.example/chosen.json', client_secret: 'chosen' },
  ])('makes a public client of %j', async (metadata) => {
    const app = await startIssuerApp({ platform });
    const { status, body } = await register(app, metadata);
    expect(status).toBe(201);
    expect(body).toMatchObject({
      client_id: expect.stringMatching(/^[\w-]+$/),
      token_endpoint_auth_method: 'none',
      grant_types: ['authorization_code', 'refresh_token'],
    });
    expect(body.client_secret).toBeUndefined();
    expect((await new Flow(app, body.client_id).tokens()).refresh_token).toBeDefined();
  });

  it.each(['client_secret_post', 'client_secret_basic'])(
    'gives a secret for %s, and stores its hash',
    async (method) => {
      const store = memoryStore();
      const set = jest.spyOn(store, 'set');
      const app = await startIssuerApp({ platform, mcp: { store } });
      const { body } = await register(app, { token_endpoint_auth_method: method, client_secret: 'chosen' });
      const { client_id, client_secret } = body;
      expect(body).toMatchObject({ token_endpoint_auth_method: method, client_secret_expires_at: 0 });
      expect(set.mock.calls[0]![1]).not.toContain(client_secret);

      const flow = new Flow(app, client_id);
      const code = await flow.code();
      const storedHash = JSON.parse(set.mock.calls[0]![1]).payload.client_secret;
      for (const wrong of [undefined, 'chosen', storedHash]) {
        expect((await flow.redeem(code, { client_secret: wrong })).body.error).toBe('invalid_client');
      }
      const { refresh_token } = (await flow.redeem(code, { client_secret })).body;
      const headers = {
        authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}`,
        origin: 'https://web.example',
      };
      expect((await flow.post('token', { grant_type: 'refresh_token', refresh_token }, headers)).status).toBe(
        200,
      );
      expect(
        (await flow.authorize({ code_challenge: undefined, code_challenge_method: undefined })).status,
      ).toBe(400);
    },
  );

  it('answers a body that is malformed or too large with an OAuth error', async () => {
    const app = await startIssuerApp({ platform });
    const headers = { 'content-type': 'application/json' };
    for (const body of ['{', '[]', JSON.stringify({ client_name: 'x'.repeat(60_000) })]) {
      const response = await read(fetch(`${app.base}/register`, { method: 'POST', headers, body }));
      expect(response).toMatchObject({ status: 400, body: { error: 'invalid_request' } });
    }
  });

  it('is limited for each address, even in a burst, until the hour is over', async () => {
    const issuer = { registrationsPerHour: { perAddress: 3 } };
    const app = await startIssuerApp({ platform, issuer });
    const burst = await Promise.all(
      [1, 2, 3, 4, 5, 6].map((n) => register(app, {}, { 'x-forwarded-for': `192.0.2.${n}` })),
    );
    const refused = burst.filter(({ status }) => status === 429);
    expect(refused).toHaveLength(3);
    expect(Number(refused[0]!.headers.get('retry-after'))).toBeGreaterThan(3000);
    advanceClock(3_600_001);
    expect((await register(app)).status).toBe(201);
  });
});

describe('registration', () => {
  it('tells addresses apart behind a trusted proxy, an IPv6 /64 being one, up to a total', async () => {
    const app = await startIssuerApp({
      issuer: { registrationsPerHour: { perAddress: 1, total: 3 } },
      prepare: (nest: any) => nest.set('trust proxy', true),
    });
    const addresses = ['2001:db8::1', '2001:db8:0:0:f::', '2001:db8:0:1::1', '192.0.2.1', '192.0.2.2'];
    const statuses = [];
    for (const address of addresses) {
      statuses.push((await register(app, {}, { 'x-forwarded-for': address })).status);
    }
    expect(statuses).toEqual([201, 429, 201, 201, 429]);
  });

  it('stores nothing for further addresses once the total is reached', async () => {
    const store = memoryStore();
    const app = await startIssuerApp({
      mcp: { store },
      issuer: { registrationsPerHour: { total: 1 } },
      prepare: (nest: any) => nest.set('trust proxy', true),
    });
    await register(app);
    const add = jest.spyOn(store, 'add');
    expect((await register(app, {}, { 'x-forwarded-for': '192.0.2.1' })).status).toBe(429);
    expect(add).not.toHaveBeenCalled();
  });

  it("cannot fill a default memory store with a day's largest clients", async () => {
    const store = memoryStore();
    const set = jest.spyOn(store, 'set');
    const app = await startIssuerApp({ mcp: { store } });
    for (let length = 3800; set.mock.calls.length === 0 && length > 0; length -= 100) {
      await register(app, { client_name: '車'.repeat(length) });
    }
    const [key, value] = set.mock.calls[0]!;
    expect(Buffer.byteLength(key + value) * 1200 * 24).toBeLessThan(0.6 * 128 * 1024 * 1024);
  });

  it('takes https on localhost', async () => {
    const redirect_uri = 'https://localhost:6274/callback';
    const flow = await Flow.registered(await startIssuerApp(), { redirect_uris: [redirect_uri] });
    expect((await flow.redeem(await flow.code({ redirect_uri }), { redirect_uri })).status).toBe(200);
  });

  it.each(['localhost', '127.0.0.1', '[::1]'])('lets a redirect to %s change its port', async (host) => {
    const app = await startIssuerApp();
    const flow = await Flow.registered(app, { redirect_uris: [`http://${host}:1234/callback`] });
    const redirect_uri = `http://${host}:4321/callback`;
    expect((await flow.redeem(await flow.code({ redirect_uri }), { redirect_uri })).status).toBe(200);
  });

  it.each([
    'http://client.example/callback',
    'http://localhost.client.example/',
    'editor://callback',
    'javascript:alert(1)',
    'https://client.example/#fragment',
    '/callback',
    7,
  ])('refuses the redirect URI %j', async (uri) => {
    const { status, body } = await register(await startIssuerApp(), { redirect_uris: [uri] });
    expect({ status, error: body.error }).toEqual({ status: 400, error: 'invalid_redirect_uri' });
  });

  it('keeps the usable redirect URIs of a client that also lists a custom scheme, as Cursor does', async () => {
    const app = await startIssuerApp();
    const [custom, redirect_uri] = ['editor://callback', 'http://localhost:8787/callback'];
    const { body } = await register(app, { redirect_uris: [custom, redirect_uri] });
    expect(body.redirect_uris).toEqual([redirect_uri]);
    const flow = new Flow(app, body.client_id);
    expect((await flow.redeem(await flow.code({ redirect_uri }), { redirect_uri })).status).toBe(200);
    expect(await flow.authorize({ redirect_uri: custom })).toMatchObject({ status: 400, location: null });
  });

  it('takes a custom scheme that the app names, and shows the scheme to the person', async () => {
    const app = await startIssuerApp({ issuer: { redirectSchemes: ['editor'] } });
    const redirect_uri = 'editor://trusted.example/callback';
    const flow = await Flow.registered(app, { redirect_uris: [redirect_uri] });
    const { text } = await flow.authorize({ redirect_uri });
    expect(text).toContain('<strong>editor://trusted.example</strong>');
    expect((await flow.decide(text)).location).toContain(`${redirect_uri}?code=`);
  });

  it.each([
    { client_name: 'x'.repeat(5000) },
    { client_name: { html: true } },
    { grant_types: ['client_credentials'] },
    { response_types: ['token'] },
  ])('refuses unusable metadata %#', async (metadata) => {
    const { body } = await register(await startIssuerApp(), metadata);
    expect(body.error).toBe('invalid_client_metadata');
  });

  it('names the missing field', async () => {
    const { body } = await postJson(`${(await startIssuerApp()).base}/register`, {});
    expect(body.error_description).toContain('redirect_uris');
  });

  it('fetches no URL that a client names', async () => {
    const fetchClientMetadata = jest.fn();
    const visited = jest.fn();
    const url = await serve(visited);
    const app = await startIssuerApp({ issuer: { fetchClientMetadata } });
    const flow = await Flow.registered(app, {
      sector_identifier_uri: url.replace('http', 'https'),
      jwks_uri: url,
      logo_uri: url,
    });
    expect((await flow.tokens()).access_token).toBeDefined();
    expect(fetchClientMetadata).not.toHaveBeenCalled();
    expect(visited).not.toHaveBeenCalled();
  });

  it('gives no refresh token to a client that registers without that grant', async () => {
    const app = await startIssuerApp();
    const flow = await Flow.registered(app, { grant_types: ['authorization_code'] });
    expect(Object.keys(await flow.tokens())).not.toContain('refresh_token');
  });

  it('keeps a client that was denied, up to 20 a day for a person', async () => {
    const app = await startIssuerApp();
    const flows = [];
    for (let made = 0; made < 21; made++) {
      const flow = await Flow.registered(app);
      await flow.decide((await flow.authorize()).text, 'deny');
      flows.push(flow);
    }
    advanceClock(30 * DAY);
    expect((await flows[19]!.tokens()).access_token).toBeDefined();
    expect((await flows[20]!.authorize()).status).toBe(400);
  });

  it('forgets an unused client after a day, and keeps a used one', async () => {
    const app = await startIssuerApp();
    const [unused, used] = [await Flow.registered(app), await Flow.registered(app)];
    await used.tokens();
    advanceClock(DAY + 1);
    expect(await unused.authorize()).toMatchObject({
      status: 400,
      text: expect.stringContaining('remove this server'),
    });
    advanceClock(300 * DAY);
    expect((await used.authorize()).status).toBe(200);
  });
});
