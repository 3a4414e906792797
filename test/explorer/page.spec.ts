import { Injectable } from '@nestjs/common';
import helmet from 'helmet';
import { McpCtx, McpService, McpTool, memoryStore } from 'nestjs-mcp-tools';
import type { Page } from 'playwright-core';
import { ConfirmRemovalDto } from '../../sample/cars/cars/cars.dto.js';
import { describeWithBrowser } from '../oauth/support/browser.js';
import { type AppSpec, bearer, closeApps, PLATFORMS, startApp, wire } from '../support/app.js';
import { CarsController, garage, MARKUP } from './garage.js';

afterEach(closeApps);

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const resultOf = (page: Page) => page.getByRole('region', { name: 'Result' });

async function useToken(page: Page, token: string) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

async function run(page: Page, verb = 'Run') {
  await Promise.all([page.waitForResponse('**/mcp'), button(page, verb).click()]);
  return resultOf(page).locator('pre').innerText();
}

describeWithBrowser('the explorer page', (newPage) => {
  async function open(spec: AppSpec, place = '', options = {}) {
    const app = await startApp(spec);
    const page = await newPage(options);
    const [faults, requests]: [string[], string[]] = [[], []];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Content.Security|Trusted/i.test(line.text()) && faults.push(line.text()));
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(`${app.url}/explorer${place}`);
    return { app, page, faults, requests };
  }

  it.each(PLATFORMS)(
    'runs a tool from its form behind helmet on %s, and keeps text as text',
    async (platform) => {
      const setup = (app: any) => app.setGlobalPrefix('api').use(helmet());
      const { app, page, faults, requests } = await open(garage({}, { platform, setup, path: '/api/mcp' }));
      await page.getByText('This server needs a token').waitFor();
      await useToken(page, 'Bearer admin-token');
      await page.getByRole('navigation').getByRole('link', { name: 'quote_order' }).click();

      await page.getByLabel('region').fill(`Öland ${MARKUP}`);
      await page.getByLabel('count').fill('3');
      await page.getByLabel('isUrgent').selectOption('false');
      await page.getByLabel('fuel').selectOption({ label: 'diesel' });
      await page.getByLabel('tags').fill('["a"]');
      await page.getByLabel('city').fill('12');
      expect(JSON.parse(await run(page))).toEqual({
        ...{ region: `Öland ${MARKUP}`, count: 3, isUrgent: false },
        ...{ fuel: 'diesel', tags: ['a'], buyer: { city: '12' } },
      });
      expect(await page.getByRole('main').innerText()).toContain(`Quote an order. ${MARKUP}`);
      expect(await page.locator('img, b').count()).toBe(0);
      expect(faults).toEqual([]);
      expect(new Set(requests)).toEqual(new Set([`${app.url}/explorer`, app.url]));
      const kept = await page.evaluate(
        'JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])',
      );
      expect(`${kept as string}${await page.content()}`).not.toMatch('admin-token');
    },
  );

  it('shows what needs attention, takes raw JSON, and shows images, resources and prompts', async () => {
    const { app, page, faults } = await open(garage({ auth: false }));
    const card = (name: string) => page.getByRole('region', { name }).innerText();
    expect(await card('Open to strangers')).toMatch('cars_find_all');
    expect((await card('Writes without a guard')).match(/cars_\w+/g)).toEqual(['cars_create']);
    expect(await card('Generated descriptions')).toMatch('cars_create');
    expect(await card('Open bodies')).toMatch('body of POST /cars');
    expect(await card('Skipped routes')).toMatch(/GET \/cars\/changes.*Fix: \w/s);
    expect(await card('Heaviest schemas')).toMatch(/estimated.*?\n+quote_order/);

    const visit = async (place: string, name: string) => {
      await page.goto(`${app.url}/explorer#${place}`);
      await page.getByRole('heading', { name }).waitFor();
    };
    await visit('tool/quote_order', 'quote_order');
    await button(page, 'JSON').click();
    await page.getByLabel('Arguments as JSON').fill('{"region": ');
    await button(page, 'Run').click();
    await page.getByText('not valid JSON').waitFor();
    await page.getByLabel('Arguments as JSON').fill('{"region": "north", "count": 0}');
    expect(await run(page)).toMatch(/^INVALID_ARGUMENTS.*count/s);

    await visit('tool/photograph', 'photograph');
    await button(page, 'Run').click();
    expect(
      await resultOf(page)
        .getByRole('img')
        .evaluate((image: any) => image.decode().then(() => image.naturalWidth)),
    ).toBe(1);

    await visit(`resource/${encodeURIComponent('stock://bays/{bay}')}`, 'bay');
    await page.getByLabel('uri').fill('stock://bays/7');
    expect(await run(page, 'Read')).toBe('Bay 7');
    await visit('prompt/write_letter', 'write_letter');
    await page.getByLabel('supplier').fill('Volvo,\nGothenburg');
    expect(await run(page, 'Get')).toBe('Dear Volvo,\nGothenburg');
    expect(faults).toEqual([]);
  });

  it('is worked by keyboard, asks before a destructive tool, and shows each caller their own tools', async () => {
    const { app, page } = await open(garage());
    await useToken(page, 'x-api-key: admin-token');
    await page.getByRole('link', { name: 'audit_stock' }).first().focus();
    await page.keyboard.type('/delete a car');
    await page.getByText('Best matches first').waitFor();
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await page.locator('main:focus').waitFor();
    expect(await page.locator('dl').innerText()).toMatch(/DELETE \/cars\/:id.*LoginGuard.*AdminGuard/s);

    for (const key of ['Tab', 'Tab', 'Tab', '7', 'Enter']) await page.keyboard.press(key);
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Enter');
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect(app.app.get(CarsController).removed).toEqual([]);
    await page.keyboard.press('Enter');
    await run(page, 'Yes, run it');
    expect(app.app.get(CarsController).removed).toEqual(['7']);

    await useToken(page, 'clerk-token');
    await resultOf(page).waitFor({ state: 'detached' });
    expect(await page.locator('body').innerText()).toMatch('photograph');
    expect(await page.locator('body').innerText()).not.toMatch('audit_stock');
    await useToken(page, 'wrong');
    await page.getByText('The server refused this token').waitFor();
  });

  it.each([false, 'required'] as const)(
    "puts a tool's question to the person, with task: %s",
    async (task) => {
      @Injectable()
      class Asking {
        @McpTool({ description: 'Ask.', task, annotations: { destructiveHint: false } })
        async ask(@McpCtx() context: any) {
          return context.elicit(ConfirmRemovalDto, 'Really?');
        }
      }
      const spec = garage({ store: memoryStore(), secret: 's'.repeat(32) }, { providers: [Asking] });
      const { page } = await open(spec, '#tool/ask');
      await useToken(page, 'clerk-token');
      await button(page, 'Run').click();
      await page.getByRole('dialog').getByLabel('confirmed').selectOption('true');
      expect(JSON.parse(await run(page, 'Answer'))).toEqual({
        action: 'accept',
        content: { confirmed: true },
      });
    },
  );

  it('gives settings without the token, whose URL serves the chosen toolsets', async () => {
    const { app, page } = await open(garage(), '#connect');
    await useToken(page, 'admin-token');
    await page.getByRole('checkbox', { name: 'cars' }).check();
    await page.getByRole('checkbox', { name: 'Read-only' }).check();
    const settings = async (client: string) => (
      await button(page, client).click(),
      page.locator('pre').innerText()
    );
    const url = `${app.url}?toolsets=cars&readonly=true`;

    expect(await settings('Claude Code')).toBe(
      `claude mcp add --transport http garage '${url}' --header "Authorization: Bearer $MCP_TOKEN"`,
    );
    expect(JSON.parse(await settings('Cursor')).mcpServers.garage).toEqual({
      url,
      headers: { Authorization: 'Bearer ${env:MCP_TOKEN}' },
    });
    expect(JSON.parse(await settings('VS Code')).servers.garage).toMatchObject({ type: 'http', url });
    expect(await wire(url, '').toolNames(bearer('admin-token'))).toEqual(['cars_find_all', 'read_more']);
  });

  it('names the fix where its origin is not allowed', async () => {
    const { app, page } = await open(garage({ allowedOrigins: ['https://app.example.com'] }));
    expect(await page.getByText('Add this page').innerText()).toMatch(`allowedOrigins: ['${app.origin}']`);
  });

  it('renders few of 2,000 tools, finds any, and fits a phone in dark mode', async () => {
    const phone = { viewport: { width: 360, height: 700 }, colorScheme: 'dark' };
    const { app, page } = await open(garage({ auth: false }), '#tools', phone);
    for (let at = 0; at < 2000; at++) {
      const tool = {
        name: `a_rather_long_name_for_the_report_${at}`,
        description: 'A report.',
        toolset: `set${at % 4}`,
      };
      await app.app.get(McpService).addTool(tool, () => at);
    }
    await page.reload();
    await page.getByText('set3').click();
    await page.getByRole('button', { name: 'Show more (400 left)' }).waitFor();
    expect(await page.locator('*').count()).toBeLessThan(1000);

    await page.getByRole('searchbox').fill('a_rather_long_name_for_the_report_1999');
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'report_1999' }).waitFor();
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(20, 22, 26)');
  });
});
