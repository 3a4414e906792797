import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { fetchFromPublicHost, isPublicAddress } from '../../lib/oauth/built-in/public-fetch.js';
import { advanceClock, closeApps, startIssuerApp } from './support/app.js';
import { call, Flow, REDIRECT_URI } from './support/flow.js';
import { closeServers, listen, selfSignedPem } from './support/loopback.js';

const pem = selfSignedPem();

let port: number;
let clientId: string;
let connections: number;
let respond: (response: ServerResponse) => void;

function publish(fields: object = {}) {
  const document = { client_id: clientId, client_name: 'Published client', redirect_uris: [REDIRECT_URI] };
  respond = (response) => response.end(JSON.stringify({ ...document, ...fields }));
}

beforeEach(async () => {
  const server = createServer({ key: pem, cert: pem }, (_request, response) => respond(response));
  connections = 0;
  server.on('connection', () => connections++);
  port = await listen(server);
  clientId = `https://localhost:${port}/client.json`;
  publish();
});

afterEach(async () => {
  jest.restoreAllMocks();
  closeServers();
  await closeApps();
});

describe('a Client ID Metadata Document', () => {
  /** The library's own fetch, told to trust this test's server. */
  const startTrustingApp = () =>
    startIssuerApp({
      issuer: {
        fetchClientMetadata: (url, init) => fetchFromPublicHost(url, { ...init, ca: pem }, () => true),
      },
    });

  it('stands in for registration, is fetched once, and has its host shown', async () => {
    const app = await startTrustingApp();
    const flow = new Flow(app, clientId);
    const { text } = await flow.authorize();
    expect(text).toContain('Published client');
    expect(text).toContain(`<strong>localhost:${port}</strong>`);

    const { body } = await flow.refresh((await flow.tokens()).refresh_token);
    expect((await call(app.resource, body.access_token)).output).toBe('manager');
    expect(connections).toBe(1);
  });

  it('may list more than this server takes', async () => {
    publish({
      redirect_uris: ['editor://callback', REDIRECT_URI],
      token_endpoint_auth_method: 'private_key_jwt',
      token_endpoint_auth_methods_supported: ['private_key_jwt', 'none'],
    });
    const flow = new Flow(await startTrustingApp(), clientId);
    expect((await flow.tokens()).access_token).toBeDefined();
    expect((await flow.authorize({ redirect_uri: 'editor://callback' })).status).toBe(400);
  });

  it.each<[string, () => void]>([
    ['names another client', () => publish({ client_id: `${clientId}?other` })],
    ['lacks the redirect URI', () => publish({ redirect_uris: [`${REDIRECT_URI}/other`] })],
    ['authenticates only with a key', () => publish({ token_endpoint_auth_method: 'private_key_jwt' })],
    ['is too large', () => publish({ padding: 'x'.repeat(100_000) })],
    ['is not JSON', () => (respond = (response) => response.end('<html>'))],
    ['is missing', () => (respond = (response) => response.writeHead(404).end())],
    ['never ends', () => (respond = (response) => response.write('{'))],
    [
      'is behind a redirect',
      () => {
        const document = respond;
        respond = (response) =>
          response.req.url === '/moved'
            ? document(response)
            : response.writeHead(302, { location: '/moved' }).end();
      },
    ],
  ])('is refused where it %s', async (_name, arrange) => {
    arrange();
    const flow = new Flow(await startTrustingApp(), clientId);
    expect(await flow.authorize()).toMatchObject({ status: 400, location: null });
    expect(connections).toBeGreaterThan(0);
  });

  it('that is out of reach puts off a refresh, and does not tell the client to drop its tokens', async () => {
    const flow = new Flow(await startTrustingApp(), clientId);
    const { refresh_token } = await flow.tokens();
    advanceClock(3_600_000);
    respond = (response) => response.writeHead(502).end();
    expect(await flow.refresh(refresh_token)).toMatchObject({
      status: 503,
      body: { error: 'temporarily_unavailable' },
    });
    publish({ client_id: `${clientId}?other` });
    expect((await flow.refresh(refresh_token)).body.error).toBe('invalid_client');
    publish();
    expect((await flow.refresh(refresh_token)).status).toBe(200);
  });

  it('is fetched at most 30 times a minute for one address', async () => {
    const app = await startTrustingApp();
    for (let n = 0; n < 35; n++) await new Flow(app, `${clientId}?${n}`).refresh('token');
    expect(connections).toBe(30);
  });
});

describe('the guard against private addresses', () => {
  it.each(['localhost', '127.0.0.1', '[::ffff:127.0.0.1]', '2130706433', '0x7f.1'])(
    'opens no connection to %s',
    async (host) => {
      const flow = new Flow(await startIssuerApp(), `https://${host}:${port}/client.json`);
      const { status, text } = await flow.authorize();
      expect(status).toBe(400);
      expect(text).toContain('fetch failed');
      expect((await flow.refresh('token')).status).toBe(503);
      expect(connections).toBe(0);
    },
  );

  // These addresses are only classified. Nothing is sent to them.
  it.each([
    [false, '0.0.0.0 10.1.2.3 100.64.0.1 169.254.1.1 172.31.255.255 192.168.1.1 224.0.0.1 255.255.255.255'],
    [false, ':: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00::1 fe80::1 ff02::1 nonsense'],
    [true, '11.0.0.1 100.128.0.1 172.32.0.1 223.255.255.255 2a00::1 2600::1'],
  ])('says public is %s of %s', (expected, addresses) => {
    expect(addresses.split(' ').filter((each) => isPublicAddress(each) !== expected)).toEqual([]);
  });
});
