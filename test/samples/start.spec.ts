import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { spawnSource } from '../idempotency/proof/spawn-source.js';
import { bearer } from '../support/app.js';
import { client2026 } from '../support/clients.js';
import { kill, printed } from '../support/redis-server.js';

const ADD_LINE = /claude mcp add --transport http \w+ (\S+) --header "Authorization: Bearer (\S+)"/;

const children: ChildProcess[] = [];
afterEach(() => Promise.all(children.splice(0).map(kill)));

function run(file: string, args: string[], until: RegExp): Promise<string> {
  const child = spawnSource(join(__dirname, '../../sample', file), args, { PORT: '0' });
  children.push(child);
  return printed(child, until);
}

it.each([
  ['cars', 'search_cars'],
  ['workflows', 'context'],
])('the %s sample prints a loopback URL and a token that work', async (sample, name) => {
  const [, url, token] = ADD_LINE.exec(await run(`${sample}/main.ts`, [], ADD_LINE))!;
  const client = await client2026(url!, bearer(token!).headers);

  expect(new URL(url!).hostname).toBe('127.0.0.1');
  expect(await client.callTool({ name, arguments: {} })).toHaveProperty('structuredContent');
});

it("the cars sample prints its explorer's URL", async () => {
  const line = /(http\S+\/explorer),/;
  const [, url] = line.exec(await run('cars/main.ts', [], line))!;
  expect(await (await fetch(url!)).text()).toMatch('<title>MCP explorer');
});

it('the client script lists the tools and calls one, given the line that the cars sample prints', async () => {
  const line = /npm run sample:client -- (.+)\n/;
  const [, args] = line.exec(await run('cars/main.ts', [], line))!;
  expect(await run('cars/client.ts', args!.split(' '), /^}$/m)).toMatch(/^search_cars: .*"model": "V60"/s);
});
