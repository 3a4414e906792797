import { UnauthorizedException } from '@nestjs/common';
import fc from 'fast-check';
import { html } from 'nestjs-mcp-tools/oauth';
import { displayName } from '../../lib/oauth/built-in/client-name.js';
import { advanceClock, closeApps, PLATFORMS, SCOPES, startIssuerApp } from './support/app.js';
import type { IssuerApp } from './support/app.js';
import { call, Flow, read, REDIRECT_URI, ticketOf } from './support/flow.js';

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

describe.each(PLATFORMS)('authorization on %s', (platform) => {
  let app: IssuerApp;
  let flow: Flow;

  beforeEach(async () => {
    app = await startIssuerApp({ platform });
    flow = await Flow.registered(app);
  });

  it('sends a signed-out person to the login, with the way back', async () => {
    const { status, location, answer } = await flow.as(undefined).authorize();
    expect(status).toBe(303);
    expect(location).toContain(`${app.origin}/login?returnTo=`);
    expect(app.origin + answer.returnTo).toBe(flow.authorizeUrl());
  });

  it('answers Allow with a code, the state and the issuer', async () => {
    const { location, answer } = await flow.decide((await flow.authorize()).text);
    expect(location).toContain(`${REDIRECT_URI}?`);
    expect(answer).toEqual({ code: expect.any(String), state: 'some state', iss: app.origin });
  });

  it.each(['deny', '', 'ALLOW'])('answers the decision %j with access_denied', async (decision) => {
    const { answer } = await flow.decide((await flow.authorize()).text, decision);
    expect(answer).toMatchObject({ error: 'access_denied', state: 'some state', iss: app.origin });
    expect(answer.code).toBeUndefined();
    expect(await app.issuer.listGrants('manager')).toEqual([]);
  });

  it.each([
    ['a changed redirect URI', { redirect_uri: `${REDIRECT_URI}/more` }, 'redirect_uri'],
    [
      'a changed redirect URI and no PKCE',
      { redirect_uri: 'https://other.example/', code_challenge: undefined },
      'redirect_uri',
    ],
    ['an unknown client', { client_id: 'unknown' }, 'client is invalid'],
    ['no client', { client_id: undefined }, 'client_id'],
  ])('shows an error and never redirects for %s', async (_name, fields, detail) => {
    const { status, location, text } = await flow.authorize(fields);
    expect({ status, location }).toEqual({ status: 400, location: null });
    expect(text).toContain(detail);
  });

  it.each([
    ['no PKCE', { code_challenge: undefined, code_challenge_method: undefined }, 'invalid_request'],
    ['plain PKCE', { code_challenge_method: 'plain' }, 'invalid_request'],
    ['another audience', { resource: 'https://other.example/mcp' }, 'invalid_target'],
    ['only scopes that are not on offer', { scope: 'car:delete toString' }, 'invalid_scope'],
    ['the implicit flow', { response_type: 'token' }, 'unsupported_response_type'],
    ['another response mode', { response_mode: 'form_post' }, 'invalid_request'],
    ['a silent request', { prompt: 'none' }, 'consent_required'],
  ])('tells a local client of %s, and only links to a remote one', async (_name, fields, error) => {
    const redirect_uri = 'http://localhost:1234/callback';
    const local = await Flow.registered(app, { redirect_uris: [redirect_uri] });
    const { location } = await local.as(undefined).authorize({ ...fields, redirect_uri });
    const answer = new URLSearchParams(location!.slice(redirect_uri.length + 1));
    expect(Object.fromEntries(answer)).toMatchObject({ error, state: 'some state', iss: app.origin });

    const remote = await flow.authorize(fields);
    expect(remote).toMatchObject({ status: 400, location: null });
    expect(remote.text).toMatch(new RegExp(`href="${REDIRECT_URI}[?#]error=${error}`));
  });

  it.each([
    [{ scope: undefined, resource: undefined }, 'car:read car:write'],
    [{ scope: 'offline_access' }, 'car:read car:write'],
    [{ scope: 'openid profile car:read', nonce: 'n', prompt: 'login' }, 'car:read'],
    [{ scope: 'car:delete  car:read car:read' }, 'car:read'],
  ])('reads %j as the scopes %j', async (fields, scope) => {
    const { body } = await flow.redeem(await flow.code(fields), { resource: undefined });
    expect(body.scope).toBe(scope);
    expect(body.id_token).toBeUndefined();
    expect((await call(app.resource, body.access_token)).output).toBe('manager');
  });

  it('takes the resource in upper case and with a final slash', async () => {
    const resource = `${app.resource.replace('http', 'HTTP')}/`;
    const { body } = await flow.redeem(await flow.code({ resource }), { resource });
    const refreshed = await flow.refresh(body.refresh_token, { resource });
    expect(refreshed.body.scope).toBe('car:read car:write');
  });

  it("offers and grants only the person's own permissions", async () => {
    const { text } = await flow.as('viewer').authorize();
    expect(text).toContain(SCOPES['car:read']);
    expect(text).not.toContain(SCOPES['car:write']);
    expect((await flow.tokens()).scope).toBe('car:read');
  });

  it.each([
    ["a scope beyond the person's own", 'viewer'],
    ['a deleted user who is still signed in', 'deleted'],
  ])('refuses %s, with a way back to the client', async (_name, user) => {
    const { status, text } = await flow.as(user).authorize({ scope: 'car:write' });
    expect(status).toBe(403);
    expect(text).toContain(`href="${REDIRECT_URI}?error=access_denied`);
    expect(ticketOf(text)).toBe('');
  });

  it("refuses one person's form once another, or nobody, is signed in", async () => {
    const { text } = await flow.authorize();
    for (const user of ['viewer', undefined]) {
      expect(await flow.as(user).decide(text)).toMatchObject({ status: 403, location: null });
    }
  });

  it.each([
    { origin: 'https://other.example' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ])('refuses a form sent with %j', async (headers) => {
    const { text } = await flow.authorize();
    expect(await flow.decide(text, 'allow', headers)).toMatchObject({ status: 403, location: null });
  });

  it('refuses a form that was altered, is missing or has expired', async () => {
    const { text } = await flow.as('viewer').authorize();
    const [body] = ticketOf(text).split('.');
    const widened = Buffer.from(body!, 'base64url').toString().replace('car:read', 'car:write');
    const altered = text.replace(body!, Buffer.from(widened).toString('base64url'));
    expect((await flow.decide(altered)).status).toBe(400);
    expect((await flow.decide('')).status).toBe(400);
    advanceClock(31 * 60_000);
    expect((await flow.decide(text)).status).toBe(400);
  });

  it('makes one connection of a double click on Allow, whichever answer reaches the client', async () => {
    const { text } = await flow.authorize();
    const answers = await Promise.all([flow.decide(text), flow.decide(text)]);
    for (const { answer } of answers) {
      const { body } = await flow.redeem(answer.code!);
      expect((await call(app.resource, body.access_token)).status).toBe(200);
    }
    expect(await app.issuer.listGrants('manager')).toHaveLength(1);
    expect(await flow.decide(text)).toMatchObject({
      status: 200,
      text: expect.stringContaining('is connected'),
    });
  });

  it('withdraws a code that is denied before the client redeems it', async () => {
    const code = await flow.code();
    expect((await flow.decide((await flow.authorize()).text, 'deny')).answer.error).toBe('access_denied');
    expect((await flow.redeem(code)).body.error).toBe('invalid_grant');
  });

  it('keeps a connection whose request for more is denied, as the screen says', async () => {
    const { access_token } = await flow.tokens({ scope: 'car:read' });
    const { text } = await flow.authorize({ state: 'step up' });
    expect(text).toContain('already connected');
    expect((await flow.decide(text, 'deny')).answer.error).toBe('access_denied');
    expect((await call(app.resource, access_token)).status).toBe(200);
  });

  it('grants only the chosen scopes among those shown, and nothing where none is chosen', async () => {
    const { text } = await flow.authorize({ scope: 'car:read' });
    for (const scopes of [[''], ['', 'car:write']]) {
      expect(await flow.choose(text, scopes)).toMatchObject({ status: 400, location: null });
    }
    const { answer } = await flow.choose(text, ['', 'car:read', 'car:write', 'car:delete']);
    expect((await flow.redeem(answer.code!)).body.scope).toBe('car:read');
  });

  it('answers a reloaded /consent and a final slash with a page', async () => {
    const headers = { cookie: flow.cookie };
    for (const url of [
      `${app.base}/consent`,
      `${app.base}/connections/`,
      flow.authorizeUrl().replace('?', '/?'),
    ]) {
      const response = await read(fetch(url, { headers }));
      expect([response.status, response.headers.get('content-type')]).toEqual([
        200,
        'text/html; charset=utf-8',
      ]);
    }
  });

  it('sets no cookie of its own, and forbids framing and caching', async () => {
    const { headers } = await flow.authorize();
    expect(headers.get('set-cookie')).toBeNull();
    expect(headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
    expect(headers.get('x-frame-options')).toBe('DENY');
    expect(headers.get('cache-control')).toBe('no-store');
  });
});

describe('the login', () => {
  async function authorize(issuer: object) {
    const app = await startIssuerApp({ issuer });
    const flow = await Flow.registered(app);
    return { ...(await flow.as(undefined).authorize()), url: flow.authorizeUrl(), app };
  }

  it('gets a full URL to return to where it is on another origin', async () => {
    const { answer, url } = await authorize({ loginUrl: 'https://login.example/?theme=dark' });
    expect(answer).toEqual({ theme: 'dark', returnTo: url });
  });

  it('may build its own URL', async () => {
    const loginUrl = (path: string) => `/enter?next=${encodeURIComponent(path)}`;
    const { answer, url, app } = await authorize({ loginUrl });
    expect(app.origin + answer.next).toBe(url);
  });

  it('may have another page for "Not you?"', async () => {
    const flow = await Flow.registered(await startIssuerApp({ issuer: { switchAccountUrl: '/logout' } }));
    expect((await flow.authorize()).text).toMatch(/\/logout\?returnTo=[^"]+">Not you\?/);
  });

  it('may say that nobody is signed in by throwing a 401', async () => {
    const signedInUserId = () => Promise.reject(new UnauthorizedException());
    expect((await authorize({ signedInUserId })).location).toContain('/login?');
  });

  it.each([
    ['fails', () => Promise.reject(new Error('ECONNREFUSED db:5432'))],
    ['gives an object as the id', () => ({ id: 'manager' })],
  ])('shows a plain error page when it %s', async (_name, signedInUserId) => {
    const { status, text } = await authorize({ signedInUserId });
    expect(status).toBe(500);
    expect(text).not.toContain('5432');
  });

  it('may use numbers as ids, zero included', async () => {
    const user = { id: 0, permissions: ['car:read'] };
    const userOf = (id: string) => id === '0' && user;
    const app = await startIssuerApp({ issuer: { signedInUserId: () => 0, userOf } });
    await (await Flow.registered(app)).tokens();
    expect(await app.issuer.listGrants(0)).toHaveLength(1);
  });
});

describe("an app's own consent screen", () => {
  it('gets the facts as text, and keeps the protections', async () => {
    const consentPage = jest.fn(
      (view) =>
        html`<h1>${view.clientName}</h1>
          <input name="ticket" value="${view.ticket}" />`,
    );
    const app = await startIssuerApp({
      issuer: { consentPage, appName: 'Cars', accountNameOf: (user) => `the ${user.id}` },
    });
    const flow = await Flow.registered(app, { client_name: '<b>\u202eBold\n name' });
    const { text, headers } = await flow.authorize({ scope: 'car:read' });

    expect(consentPage).toHaveBeenCalledWith({
      appName: 'Cars',
      accountName: 'the manager',
      clientName: '<b>Bold name',
      redirectHost: 'client.example',
      redirectsToDevice: false,
      scopes: [{ name: 'car:read', description: SCOPES['car:read'] }],
      isConnected: false,
      connectionsUrl: '/oauth/mcp/connections',
      switchAccountUrl: expect.stringContaining(`${app.origin}/login?returnTo=`),
      action: '/oauth/mcp/consent',
      ticket: expect.any(String),
    });
    expect(text).not.toContain('<b>');
    expect(headers.get('content-security-policy')).toContain("default-src 'none'");
    expect((await flow.decide(text)).answer.code).toBeDefined();
  });

  it('that returns nothing is an error page, not a crash', async () => {
    const flow = await Flow.registered(await startIssuerApp({ issuer: { consentPage: jest.fn() } }));
    expect((await flow.authorize()).status).toBe(500);
  });

  it('is helped by a tag that turns any string into text, losing nothing', () => {
    fc.assert(
      fc.property(fc.string(), (value) => {
        const markup = html`${[value, false, undefined]}`.toString();
        expect(markup).not.toMatch(/[<>"']/);
        expect(markup.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))).toBe(value);
      }),
      { seed: 6 },
    );
  });
});

describe("a client's name", () => {
  it.each(['\u3164', '\u2800 \uffa0', '\u200d\u200c', '\u115f\u1160\ufe0f', '\u0301', '\u{e0041}'])(
    'falls back where %j shows nothing',
    (name) => expect(displayName(name, 'id')).toBe('An unnamed application'),
  );

  it.each(['می\u200cخواهم', 'ශ්\u200dරී', '👩\u200d💻 ❤\ufe0f', 'Tiếng Việt', '助手'])(
    'keeps the spelling of %s',
    (name) => expect(displayName(name, 'id')).toBe(name),
  );

  it('is always short, visible and free of direction marks', () => {
    const tricky = fc.constantFrom('\u202e', '\u2066', '\u3164', '\u200c', '\n', ' ', '\u0301', 'a');
    fc.assert(
      fc.property(
        fc.string({
          unit: fc.oneof(tricky, fc.string({ unit: 'binary', maxLength: 1 })),
          maxLength: 200,
          size: 'max',
        }),
        (name) => {
          const shown = displayName(name, 'id');
          expect(Array.from(shown).length).toBeLessThanOrEqual(61);
          expect(shown).toMatch(/[\p{L}\p{N}\p{P}\p{S}]/u);
          expect(shown).not.toMatch(/[\p{Bidi_Control}\p{Cc}\u3164]/u);
        },
      ),
      { seed: 6 },
    );
  });
});

it('returns any state unchanged', async () => {
  const flow = await Flow.registered(await startIssuerApp());
  await fc.assert(
    fc.asyncProperty(fc.string({ unit: 'grapheme', minLength: 1 }), async (state) => {
      const { answer } = await flow.decide((await flow.authorize({ state })).text, 'deny');
      expect(answer.state).toBe(state);
    }),
    { seed: 6, numRuns: 25 },
  );
});

describe.each(PLATFORMS)('the consent form on %s', (platform) => {
  it('may arrive in chunks, as some proxies send it, up to its limit', async () => {
    const app = await startIssuerApp({ platform, nest: { bodyParser: false } });
    const flow = await Flow.registered(app);
    const fields = `decision=allow&ticket=${ticketOf((await flow.authorize()).text)}`;
    const post = (text: string) =>
      read(
        fetch(`${app.base}/consent`, {
          method: 'POST',
          headers: { cookie: flow.cookie, 'content-type': 'application/x-www-form-urlencoded' },
          body: new Blob([text]).stream(),
          duplex: 'half',
          redirect: 'manual',
        }),
      );
    expect((await post(fields)).answer.code).toBeDefined();
    expect((await post(`${fields}&padding=${'x'.repeat(70_000)}`)).status).toBe(400);
  });
});
