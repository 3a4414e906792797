import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { memoryStore } from 'nestjs-mcp-tools';
import { advanceClock, closeApps, startIssuerApp } from './support/app.js';
import { call, Flow } from './support/flow.js';

// Never regenerate this file: it stands for what is in users' stores.
const stored = JSON.parse(readFileSync(join(__dirname, 'support/stored-v1.json'), 'utf8'));

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

it('opens the client, grant and tokens of format v1', async () => {
  advanceClock(stored.writtenAt - Date.now());
  const store = memoryStore();
  for (const [key, record] of Object.entries(stored.records)) {
    await store.set(key, JSON.stringify(record), 60_000);
  }
  const app = await startIssuerApp({ mcp: { store }, issuer: { resource: 'https://cars.example/mcp' } });

  expect((await call(`${app.origin}/mcp`, stored.accessToken)).output).toBe('manager');
  expect(await app.issuer.listGrants('manager')).toMatchObject([{ clientName: 'Test client' }]);
  expect((await new Flow(app, stored.clientId).refresh(stored.refreshToken)).status).toBe(200);
});
