import { Logger, UnprocessableEntityException } from '@nestjs/common';
import fc from 'fast-check';
import { memoryStore } from 'nestjs-mcp-tools';
import { advanceClock, closeApps, FORM_LOGIN, PLATFORMS, startIssuerApp } from './support/app.js';
import type { IssuerApp, IssuerSetup } from './support/app.js';
import { call, Flow, form, postJson, read, ticketOf } from './support/flow.js';

const MINUTE = 60_000;
let app: IssuerApp;

async function start({ issuer, ...setup }: IssuerSetup = {}) {
  app = await startIssuerApp({ ...setup, issuer: { ...FORM_LOGIN, ...issuer } });
}

async function signIn(username: string, password = `${username}-password`, headers = {}, returnTo?: string) {
  const url = `${app.base}/login?${form({ returnTo }).toString()}`;
  const response = await read(
    fetch(url, { method: 'POST', body: form({ username, password }), headers, redirect: 'manual' }),
  );
  const session = response.headers.getSetCookie().find((cookie) => cookie.startsWith('mcp_oauth_session='));
  return { ...response, session, cookie: session?.split(';')[0] };
}

const behindProxy = { prepare: (nest: any) => nest.set('trust proxy', true) };
const from = (n: number) => ({ 'x-forwarded-for': `192.0.2.${n}` });

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

describe.each(PLATFORMS)('the sign-in form on %s', (platform) => {
  it('leads to the consent screen and a token, by a session that lasts 30 minutes', async () => {
    await start({ platform, issuer: { resource: 'https://cars.example/mcp' } });
    const flow = (await Flow.registered(app)).as(undefined);
    const { location, answer } = await flow.authorize();
    expect((await flow.visit(app.origin + location!)).text).toContain('type="password"');

    const signedIn = await signIn(' viewer ', 'viewer-password', {}, answer.returnTo);
    expect(app.origin + signedIn.location!).toBe(flow.authorizeUrl());
    expect(signedIn.session).toMatch(/; Path=\/oauth\/mcp; Max-Age=1800; HttpOnly; SameSite=Lax; Secure$/);
    flow.cookie = `theme=dark; ${signedIn.cookie}`;
    expect((await call(`${app.origin}/mcp`, (await flow.tokens()).access_token)).output).toBe('viewer');
    advanceClock(30 * MINUTE);
    expect((await flow.authorize()).location).toBe(location);
  });

  it('starts no session for a wrong password, another site, or fields that are not text', async () => {
    const verifyLogin = jest.fn(FORM_LOGIN.verifyLogin);
    await start({ platform, issuer: { verifyLogin } });
    const attempts = [
      await signIn('manager', 'wrong'),
      await signIn('manager', ''),
      await signIn('manager', undefined, { origin: 'https://other.example' }),
      await signIn('manager', undefined, { 'sec-fetch-site': 'same-site' }),
    ];
    expect(attempts.filter(({ session }) => session)).toEqual([]);
    expect(attempts.map(({ status }) => status)).toEqual([303, 303, 403, 403]);
    await postJson(`${app.base}/login`, { username: { $ne: null }, password: { $ne: null } });
    expect(verifyLogin.mock.calls.map(([credentials]) => credentials)).toEqual([
      { username: 'manager', password: 'wrong' },
    ]);
  });
});

describe('the sign-in form', () => {
  it('takes neither an altered cookie nor a consent ticket as a session', async () => {
    await start();
    const flow = await Flow.registered(app);
    const cookie = (flow.cookie = (await signIn('viewer')).cookie!);
    const ticket = ticketOf((await flow.authorize()).text);
    const [, body] = /=([^.]+)/.exec(cookie)!;
    const altered = Buffer.from(Buffer.from(body!, 'base64url').toString().replace('viewer', 'manager'));
    for (const forged of [
      cookie.replace(body!, altered.toString('base64url')),
      `mcp_oauth_session=${ticket}`,
    ]) {
      flow.cookie = forged;
      expect((await flow.authorize()).location).toContain('/login?');
    }
  });

  it("returns only to the issuer's own pages", async () => {
    await start();
    const starts = fc.constantFrom(
      '',
      '//other.example',
      '/\\',
      '/oauth/mcp/authorize',
      '/oauth/mcp/authorize?\r\n',
    );
    await fc.assert(
      fc.asyncProperty(starts, fc.string({ unit: 'grapheme' }), async (start, rest) => {
        const { location } = await signIn('viewer', undefined, {}, start + rest);
        expect(location).toMatch(/^\/oauth\/mcp\/(connections$|authorize\?)/);
      }),
      { seed: 6, numRuns: 50 },
    );
  });

  it('allows an account 10 wrong passwords in 15 minutes, in a burst, from anywhere and however it is spelt', async () => {
    const verifyLogin = jest.fn(FORM_LOGIN.verifyLogin);
    await start({ ...behindProxy, issuer: { verifyLogin } });
    const spellings = ['manager', 'MANAGER', ' mánager'];
    await Promise.all(Array.from({ length: 20 }, (_, n) => signIn(spellings[n % 3]!, 'wrong', from(n))));
    expect(verifyLogin).toHaveBeenCalledTimes(10);

    const refused = await signIn('manager');
    expect(refused).toMatchObject({
      status: 429,
      session: undefined,
      text: expect.stringContaining('in 15 minutes'),
    });
    expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(800);
    expect((await signIn('viewer')).session).toBeDefined();
    advanceClock(15 * MINUTE);
    expect((await signIn('manager')).session).toBeDefined();
  });

  it('allows an address 30 wrong passwords, and stores nothing for further accounts', async () => {
    const store = memoryStore();
    await start({ ...behindProxy, mcp: { store } });
    for (let n = 0; n < 30; n++) expect((await signIn(`user${n}`, 'wrong', from(1))).status).toBe(303);
    const add = jest.spyOn(store, 'add');
    expect((await signIn('viewer', undefined, from(1))).status).toBe(429);
    expect(add).not.toHaveBeenCalled();
    expect((await signIn('viewer', undefined, from(2))).session).toBeDefined();
  });

  it('counts no right password, so that signing in locks nobody out, and forgives no wrong one', async () => {
    const store = memoryStore();
    await start({ mcp: { store } });
    const add = jest.spyOn(store, 'add');
    await signIn('viewer', 'wrong');
    for (let n = 0; n < 31; n++) expect((await signIn('viewer')).session).toBeDefined();
    const windows = await Promise.all(
      add.mock.calls.map(async ([key]) => JSON.parse((await store.get(key))!)),
    );
    expect(windows.map(({ count }) => count)).toEqual([1, 1, 1]);
  });

  it('checks no password while the store cannot count the attempt', async () => {
    const store = memoryStore();
    await start({ mcp: { store } });
    jest.spyOn(store, 'get').mockRejectedValue(new Error('down'));
    expect(await signIn('viewer')).toMatchObject({ status: 503, session: undefined });
  });

  it("takes the app's refusal as a wrong password, and anything but an id as a mistake", async () => {
    const verifyLogin = jest.fn().mockRejectedValueOnce(new UnprocessableEntityException());
    await start({ issuer: { verifyLogin } });
    expect((await signIn('viewer')).answer).toHaveProperty('failed');
    for (const result of [true, { id: 'viewer' }]) {
      verifyLogin.mockResolvedValueOnce(result);
      expect(await signIn('viewer')).toMatchObject({ status: 500, session: undefined });
    }
  });

  it('keeps the password from the log, even where an error or a request logger would quote it', async () => {
    const bodies: unknown[] = [];
    await start({
      issuer: {
        verifyLogin(credentials) {
          throw new Error(
            `No table: ${JSON.stringify(credentials)} ${form(credentials).toString()} ${credentials.password}`,
          );
        },
      },
      prepare: (nest) =>
        nest.use((request: any, response: any, next: () => void) => {
          response.on('finish', () => bodies.push(request.body));
          next();
        }),
    });
    const logged = jest.spyOn(Logger.prototype, 'error');
    const { text } = await signIn('viewer', 'hunter "2" & é');
    expect(logged.mock.calls[0]![0]).toContain('No table');
    expect(bodies).toHaveLength(1);
    expect(JSON.stringify([logged.mock.calls, bodies, text])).not.toContain('hunter');
  });
});
