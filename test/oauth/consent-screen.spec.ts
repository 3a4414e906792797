import type { Page } from 'playwright-core';
import { advanceClock, closeApps, SCOPES, startIssuerApp, type IssuerApp } from './support/app.js';
import { answer, describeWithBrowser, signIn } from './support/browser.js';
import { call, Flow } from './support/flow.js';
import { closeServers, serve } from './support/loopback.js';

/** WCAG's contrast ratio of two `rgb(…)` colours. */
function contrast(colours: string[]): number {
  const [dark, light] = colours
    .map((colour) => {
      const [r, g, b] = colour.match(/\d+/g)!.map((n) => ((Number(n) / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r! + 0.7152 * g! + 0.0722 * b! + 0.05;
    })
    .sort((a, b) => a - b);
  return light! / dark!;
}

describeWithBrowser('the consent screen', (newPage) => {
  let app: IssuerApp;
  let redirect_uri: string;
  let otherSite: string;
  let otherPage = '';

  beforeAll(async () => {
    app = await startIssuerApp({ issuer: { appName: 'Car dealership' } });
    otherSite = await serve((_request, response) => {
      response.writeHead(200, { 'content-type': 'text/html' }).end(otherPage);
    });
    redirect_uri = `${otherSite}/callback`;
  });
  beforeEach(() => void (otherPage = 'The client'));
  afterEach(() => jest.restoreAllMocks());
  afterAll(async () => {
    closeServers();
    await closeApps();
  });

  async function open(page: Page, client_name = 'Desktop assistant'): Promise<Flow> {
    const flow = await Flow.registered(app, { client_name, redirect_uris: [redirect_uri] });
    await page.goto(flow.authorizeUrl({ redirect_uri }));
    await signIn(page, 'manager');
    await page.getByRole('button', { name: 'Allow' }).waitFor();
    return flow;
  }

  it('says who asks, for what, as whom and where it leads, and works without JavaScript', async () => {
    const page = await newPage({ javaScriptEnabled: false });
    await open(page);
    const text = await page.locator('main').innerText();
    for (const fact of [
      'Car dealership',
      'Allow Desktop assistant to use your account?',
      'manager@example.com',
      ...Object.values(SCOPES),
      new URL(redirect_uri).host,
      'a program on this device',
    ]) {
      expect(text).toContain(fact);
    }
    expect((await answer(page, 'Allow')).has('code')).toBe(true);
  });

  it.each([
    [4, 'error'],
    [5, 'code'],
  ])('is answered by keyboard: %i tabs and Enter give the %s', async (tabs, field) => {
    const page = await newPage();
    await open(page);
    for (let pressed = 0; pressed < tabs; pressed++) await page.keyboard.press('Tab');
    expect(await page.evaluate('getComputedStyle(document.activeElement).outlineStyle')).toBe('solid');
    await page.keyboard.press('Enter');
    await page.waitForURL((url) => url.pathname === '/callback');
    expect(new URL(page.url()).searchParams.has(field)).toBe(true);
  });

  /** Allows, and plays the client that redeems the code. */
  async function allow(page: Page, flow: Flow) {
    return (await flow.redeem((await answer(page, 'Allow')).get('code')!, { redirect_uri })).body;
  }

  it('lets the person allow reading but not writing', async () => {
    const page = await newPage();
    const flow = await open(page);
    await page.getByLabel(SCOPES['car:write']).uncheck();
    const { scope, access_token } = await allow(page, flow);
    expect(scope).toBe('car:read');
    expect((await call(app.resource, access_token, 'add_car')).status).toBe(403);
  });

  it('ends on a page, where a second click comes after the client has stopped listening', async () => {
    const page = await newPage();
    const flow = await open(page);
    // The first click, whose answer the browser drops when it sends the second.
    const first = await flow.decide(await page.content());
    const sent = page.waitForRequest(`${app.base}/consent`);
    const clicked = page.getByRole('button', { name: 'Allow' }).click();
    await sent;
    await Promise.all([flow.redeem(first.answer.code!, { redirect_uri }), clicked]);
    expect(await page.locator('h1').innerText()).toBe('Connected');
    const grants = await app.issuer.listGrants('manager');
    expect(grants.filter(({ clientId }) => clientId === flow.clientId)).toHaveLength(1);
  });

  it('tells the truth after Allow, Back and Deny, and leads to where it can be disconnected', async () => {
    const page = await newPage({ javaScriptEnabled: false });
    const { access_token } = await allow(page, await open(page, 'Regretted'));
    await page.goBack();
    expect(await page.getByRole('status').innerText()).toContain('already connected');
    await page.getByRole('button', { name: 'Deny' }).click();
    expect(await page.locator('h1').innerText()).toBe('Still connected');
    expect((await call(app.resource, access_token)).status).toBe(200);

    await page.getByRole('link', { name: 'connected assistants' }).click();
    const entry = page.locator('section', { hasText: 'Regretted' });
    expect(await entry.innerText()).toMatch(/Last used just now[^]*See the cars[^]*Add cars/);
    await entry.getByRole('button', { name: 'Disconnect' }).click();
    await entry.waitFor({ state: 'detached' });
    expect((await call(app.resource, access_token)).status).toBe(401);
  });

  it('offers a way on when it has expired, when another account has signed in, and by "Not you?"', async () => {
    const page = await newPage();
    const flow = await open(page);
    const allowAndStartAgain = async () => {
      await page.getByRole('button', { name: 'Allow' }).click();
      await page.getByRole('link', { name: 'Start again' }).click();
    };
    advanceClock(31 * 60_000);
    await allowAndStartAgain();
    await page.context().addCookies([{ name: 'user', value: 'viewer', url: app.origin }]);
    await allowAndStartAgain();
    expect(await page.locator('main').innerText()).toContain('viewer@example.com');

    await page.getByRole('link', { name: 'Not you?' }).click();
    await signIn(page, 'manager');
    expect((await call(app.resource, (await allow(page, flow)).access_token)).output).toBe('manager');
  });

  it('fits a narrow phone, even with a long name', async () => {
    const page = await newPage({ viewport: { width: 320, height: 640 }, isMobile: true });
    await open(page, 'W'.repeat(1000));
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
    expect((await page.locator('h1').innerText()).length).toBeLessThan(100);
    const button = await page.getByRole('button', { name: 'Allow' }).boundingBox();
    expect(button!.height).toBeGreaterThanOrEqual(44);
  });

  it.each(['light', 'dark'] as const)('is readable in %s mode', async (colorScheme) => {
    const page = await newPage({ colorScheme });
    await open(page);
    const style = (selector: string, name: string) =>
      page.evaluate<string>(`getComputedStyle(document.querySelector('${selector}')).${name}`);

    const card = await style('main', 'backgroundColor');
    expect(contrast([card, 'rgb(0, 0, 0)']) < 2).toBe(colorScheme === 'dark');
    for (const [text, ground] of [
      ['h1', 'main'],
      ['.app', 'main'],
      ['.destination .quiet', '.destination'],
      ['.primary', '.primary'],
    ] as const) {
      const colours = [await style(text, 'color'), await style(ground, 'backgroundColor')];
      expect(contrast(colours)).toBeGreaterThan(4.5);
    }
  });

  it("shows a client's name only as text", async () => {
    const page = await newPage();
    const name = '</bdi><img src=x><script>document.write(1)</script>';
    await open(page, name);
    expect(await page.locator('h1').innerText()).toContain(name);
    expect(await page.locator('img, script').count()).toBe(0);
  });

  it('cannot be framed', async () => {
    const page = await newPage();
    await open(page);
    otherPage = `<iframe src="${page.url()}"></iframe><iframe src="${app.origin}/login"></iframe>`;
    await page.goto(otherSite);
    const buttons = page
      .mainFrame()
      .childFrames()
      .map((frame) => frame.locator('form button').count());
    expect(await Promise.all(buttons)).toEqual([0, 1]);
  });

  it('cannot be submitted from another site, even with its ticket', async () => {
    const page = await newPage();
    await open(page);
    const form = await page.locator('form').innerHTML();
    otherPage = `<form method="post" action="${app.base}/consent">${form}</form>`;
    await page.goto(otherSite);
    await page.getByRole('button', { name: 'Allow' }).click();
    expect(await page.locator('h1').innerText()).toBe('This form was sent from another site');
  });

  it('asks a second person in the same browser anew, and gives each their own token', async () => {
    const page = await newPage();
    const flow = await open(page);
    const allowAndCall = async () =>
      (await call(app.resource, (await allow(page, flow)).access_token)).output;
    expect(await allowAndCall()).toBe('manager');

    await page.context().clearCookies({ name: 'user' });
    await page.goto(flow.authorizeUrl({ redirect_uri }));
    await signIn(page, 'viewer');
    expect(await allowAndCall()).toBe('viewer');
  });
});
