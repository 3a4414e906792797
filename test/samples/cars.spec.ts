import { randomUUID } from 'node:crypto';
import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AppModule } from '../../sample/cars/app.module.js';
import { AuthService } from '../../sample/cars/auth/auth.service.js';
import { bearer, wire } from '../support/app.js';
import { client2026, CLIENTS } from '../support/clients.js';

const SAAB = { brand: 'Saab', model: '900', year: 1993, fuel: 'petrol', price: 6500 };

let app: INestApplication;
let origin: string;

beforeEach(async () => {
  app = await NestFactory.create(AppModule, { logger: false, abortOnError: false });
  await app.listen(0, '127.0.0.1');
  origin = await app.getUrl();
});
afterEach(() => app.close());

const logIn = (username: string, password: string) =>
  fetch(`${origin}/auth/login`, { method: 'POST', body: new URLSearchParams({ username, password }) });

async function tokenOf(username: string): Promise<string> {
  const response = await logIn(username, await app.get(AuthService).resetPassword(username));
  return ((await response.json()) as any).accessToken;
}

const rest = (path: string, token: string) => fetch(origin + path, bearer(token));

describe('the cars sample', () => {
  it('refuses a wrong password, and a request without a token', async () => {
    await app.get(AuthService).resetPassword('manager');
    expect((await logIn('manager', 'guess')).status).toBe(401);
    expect((await fetch(`${origin}/cars`)).status).toBe(401);
    expect((await wire(origin).rpc('tools/list')).status).toBe(401);
  });

  it.each([
    [{ action: 'accept', content: { confirmed: true } }, 'Removed the 2017 Fiat 500.', 404],
    [{ action: 'accept', content: { confirmed: false } }, 'The 2017 Fiat 500 stays in stock.', 200],
    [{ action: 'decline' }, 'The 2017 Fiat 500 stays in stock.', 200],
  ])('asks before it removes a car, and follows the answer %j', async (answer, text, status) => {
    const token = await tokenOf('manager');
    const ask = jest.fn((_request: any) => answer);
    const client = await client2026(`${origin}/mcp`, bearer(token).headers, {
      capabilities: { elicitation: {} },
    });
    client.setRequestHandler('elicitation/create', ask);

    const { content } = await client.callTool({ name: 'remove_car', arguments: { id: 4 } });
    expect(ask.mock.calls.map(([request]) => request.params.message)).toEqual([
      'Remove the 2017 Fiat 500 from the stock?',
    ]);
    expect(content).toEqual([{ type: 'text', text }]);
    expect((await rest('/cars/4', token)).status).toBe(status);
  });
});

describe.each(CLIENTS)('the cars sample, from a %s client', (_revision, connect) => {
  const clientOf = async (username: string) =>
    connect(`${origin}/mcp`, bearer(await tokenOf(username)).headers);

  it('shows and allows writes to the manager alone', async () => {
    const [viewer, manager] = [await clientOf('viewer'), await clientOf('manager')];
    const names = async (client: any) => (await client.listTools()).tools.map(({ name }: any) => name).sort();

    expect(await names(viewer)).toEqual(['get_car', 'search_cars']);
    expect(await names(manager)).toEqual(['add_car', 'discount_car', 'get_car', 'remove_car', 'search_cars']);
    await expect(
      viewer.callTool({ name: 'add_car', arguments: { ...SAAB, idempotencyKey: 'k' } }),
    ).rejects.toThrow('Token lacks required scope: car:write.');
  });

  it('finds what the REST route finds', async () => {
    const client = await clientOf('viewer');
    await client.listTools();
    const { structuredContent } = await client.callTool({
      name: 'search_cars',
      arguments: { brand: 'volvo', fuel: null, maxPrice: null },
    });

    expect(structuredContent.items.map((car: any) => car.model)).toEqual(['V60', 'XC40']);
    expect(structuredContent.items).toEqual(
      await (await rest('/cars?brand=volvo', await tokenOf('viewer'))).json(),
    );
  });

  it('adds a car once, however often the call is sent', async () => {
    const client = await clientOf('manager');
    const args = { ...SAAB, idempotencyKey: randomUUID() };
    const add = () => client.callTool({ name: 'add_car', arguments: args });
    await Promise.all([add(), add()]);

    const found = await client.callTool({ name: 'search_cars', arguments: { brand: 'Saab' } });
    expect(found.structuredContent.items).toEqual([{ ...SAAB, id: 5, addedBy: 'manager' }]);
  });

  it('serves a data sheet and a prompt', async () => {
    const client = await clientOf('viewer');
    const { contents } = await client.readResource({ uri: 'cars://stock/3' });
    const { messages } = await client.getPrompt({ name: 'write_advert', arguments: { id: '3' } });

    expect(JSON.parse(contents[0].text)).toMatchObject({ id: 3, model: 'Yaris' });
    expect(messages[0].content.text).toMatch('2021 Toyota Yaris');
  });
});
