import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .map((directory) => join(directory, 'chromium'))
  .find((path) => existsSync(path));

type NewPage = (options?: BrowserContextOptions) => Promise<Page>;

/** `describe`, for tests that need Chromium. Without it they are skipped, or fail where REQUIRE_SERVICES=1. */
export function describeWithBrowser(name: string, tests: (newPage: NewPage) => void): void {
  const runs = executablePath !== undefined || process.env.REQUIRE_SERVICES === '1';
  if (!runs) process.stderr.write(`Skipped "${name}": chromium is not on the PATH.\n`);

  (runs ? describe : describe.skip)(name, () => {
    let browser: Browser | undefined;
    beforeAll(async () => {
      if (!executablePath) throw new Error('REQUIRE_SERVICES=1, but chromium is not on the PATH.');
      browser = await chromium.launch({
        executablePath,
        args: [
          '--disable-gpu',
          '--disable-quic',
          '--no-first-run',
          '--disable-background-networking',
          '--disable-component-update',
          '--disable-sync',
        ],
      });
    }, 90_000);
    afterEach(() => Promise.all((browser?.contexts() ?? []).map((context) => context.close())));
    afterAll(() => browser?.close());
    tests((options) => browser!.newPage(options));
  });
}

export async function signIn(page: Page, user: string): Promise<void> {
  await page.getByLabel('User').fill(user);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

/** Presses a button of the consent screen, and gives what the client receives. */
export async function answer(page: Page, name: 'Allow' | 'Deny'): Promise<URLSearchParams> {
  await page.getByRole('button', { name }).click();
  await page.waitForURL((url) => url.pathname === '/callback');
  return new URL(page.url()).searchParams;
}
