import { advanceClock, closeApps, PLATFORMS, SCOPES, startIssuerApp, type IssuerApp } from './support/app.js';
import { call, Flow, form, ticketOf } from './support/flow.js';

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

describe.each(PLATFORMS)('the connections page on %s', (platform) => {
  let app: IssuerApp;
  let flow: Flow;
  let token: string;
  const show = () => flow.visit(`${app.base}/connections`);
  const disconnect = (ticket: string, headers = {}) =>
    flow.visit(`${app.base}/connections`, { method: 'POST', body: form({ ticket }), headers });

  beforeEach(async () => {
    app = await startIssuerApp({ platform });
    flow = await Flow.registered(app, { client_name: '"><b>Assistant' });
    token = (await flow.tokens({ scope: 'car:read' })).access_token;
  });

  it("shows a person their own clients, with each one's permissions and last use", async () => {
    advanceClock(3 * 86_400_000);
    const { text } = await show();
    expect(text).toMatch(/Assistant[^]*client\.example[^]*Last used\s+<time[^>]+>3 days ago/);
    expect(text).toContain(SCOPES['car:read']);
    expect(text).not.toContain(SCOPES['car:write']);
    expect(text).not.toContain('<b>');

    flow.as('viewer');
    expect((await show()).text).toContain('No assistant is connected');
    flow.as(undefined);
    expect((await show()).answer).toEqual({ returnTo: '/oauth/mcp/connections' });
  });

  it('disconnects only for its own form, from its own site, by the same person', async () => {
    const ticket = ticketOf((await show()).text);
    const refused = [
      await disconnect(''),
      await disconnect(ticketOf((await flow.authorize()).text)),
      await disconnect(ticket, { origin: 'https://other.example' }),
      await disconnect(ticket, { cookie: 'user=viewer' }),
      await disconnect(ticket, { cookie: '' }),
    ];
    expect(refused.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403]);
    expect((await call(app.resource, token)).status).toBe(200);

    expect((await disconnect(ticket)).location).toBe('/oauth/mcp/connections');
    expect((await call(app.resource, token)).status).toBe(401);
  });
});
