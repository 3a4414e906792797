import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { memoryStore } from 'nestjs-mcp-tools';
import { advanceClock, closeApps, startIssuerApp } from './support/app.js';
import { call, Flow } from './support/flow.js';

/** Starts the app on records that an earlier release wrote. Never regenerate them: they stand for users' stores. */
async function open(file: string) {
  const stored = JSON.parse(readFileSync(join(__dirname, 'support', file), 'utf8'));
  advanceClock(stored.writtenAt - Date.now());
  const store = memoryStore();
  for (const [key, record] of Object.entries<any>(stored.records)) {
    await store.set(key, JSON.stringify(record), record.expiresAt - stored.writtenAt);
  }
  const app = await startIssuerApp({ mcp: { store }, issuer: { resource: 'https://cars.example/mcp' } });
  return { stored, app, flow: new Flow(app, stored.clientId), endpoint: `${app.origin}/mcp` };
}

afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});

it('opens the client, grant and tokens of format v1', async () => {
  const { stored, app, flow, endpoint } = await open('stored-v1.json');
  expect((await call(endpoint, stored.accessToken)).output).toBe('manager');
  expect(await app.issuer.listGrants('manager')).toMatchObject([{ clientName: 'Test client' }]);
  expect((await flow.refresh(stored.refreshToken)).status).toBe(200);
});

describe('what release 0.1.0 stored', () => {
  it('keeps each token, code and client working, with its own scopes', async () => {
    const { stored, app, flow, endpoint } = await open('stored-0.1.0.json');
    const [wide, narrow] = stored.signIns;
    expect((await call(endpoint, wide.access_token, 'add_car')).output).toBe('added');
    expect((await call(endpoint, narrow.access_token, 'add_car')).status).toBe(403);
    const { clientId, code, verifier } = stored.pending;
    expect((await new Flow(app, clientId).redeem(code, { code_verifier: verifier })).body.scope).toBe(
      'car:read',
    );
    expect((await new Flow(app, stored.unusedClientId).tokens()).access_token).toBeDefined();

    advanceClock(20 * 86_400_000);
    for (const { refresh_token, scope } of stored.signIns) {
      const { body } = await flow.refresh(refresh_token);
      expect(body.scope).toBe(scope);
      expect((await call(endpoint, body.access_token)).output).toBe('manager');
    }
    expect((await flow.refresh(stored.replacedRefreshToken)).body.error).toBe('invalid_grant');
  });

  it("shows a client's two grants as one connection, and disconnects both", async () => {
    const { stored, app, flow, endpoint } = await open('stored-0.1.0.json');
    const grants = await app.issuer.listGrants('manager');
    expect(grants).toMatchObject([
      { clientName: 'An unnamed application' },
      { clientName: 'Desktop assistant', scopes: ['car:read', 'car:write'] },
    ]);
    expect((await flow.authorize()).text).toContain('already connected');
    await app.issuer.revokeGrant('manager', grants[1]!.id);
    for (const { access_token } of stored.signIns)
      expect((await call(endpoint, access_token)).status).toBe(401);
  });
});
