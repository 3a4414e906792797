import { request as forward } from 'node:http';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';
import { advanceClock, closeApps, newUsers, PLATFORMS, startIssuerApp } from './support/app.js';
import type { IssuerApp } from './support/app.js';
import { answer, describeWithBrowser, signIn } from './support/browser.js';
import { ClientMemory, OFFICIAL_CLIENTS } from './support/clients.js';
import { call } from './support/flow.js';
import { closeServers, serve } from './support/loopback.js';

describeWithRedis('two replicas behind a load balancer', () => {
  describeWithBrowser('the official clients', (newPage) => {
    let redis: RedisServer;
    let replicas: IssuerApp[];
    let resource: string;
    let memory: ClientMemory;
    let replicaOf: Record<string, number>;

    beforeEach(async () => {
      redis = await RedisServer.start({ persistent: false });
      // Each step of the flow lands on the other replica than the step before; the rest take turns.
      const steps = ['register', 'authorize', 'consent', 'token'];
      let turn = 0;
      replicaOf = {};
      const balancer = await serve((request, response) => {
        const name = request.url!.split('?')[0]!.split('/').at(-1)!;
        const isFirstVisit = steps.includes(name) && !(name in replicaOf);
        replicaOf[name] = (isFirstVisit ? steps.indexOf(name) : name === 'authorize' ? 1 : turn++) % 2;
        const { method, headers, url } = request;
        const onward = forward(replicas[replicaOf[name]]!.origin + url, { method, headers }, (reply) =>
          reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
        );
        request.pipe(onward.on('error', () => response.destroy()));
      });

      resource = `${balancer}/mcp`;
      const users = newUsers();
      replicas = [];
      for (const platform of PLATFORMS) {
        const mcp = { store: redisStore(redis.client()) };
        replicas.push(await startIssuerApp({ platform, users, mcp, issuer: { resource } }));
      }
      memory = new ClientMemory(`${await serve((_request, response) => response.end())}/callback`);
    });

    afterEach(async () => {
      jest.restoreAllMocks();
      closeServers();
      await closeApps();
      await redis.close();
    });

    async function connect(version: keyof typeof OFFICIAL_CLIENTS, user: string) {
      const first = OFFICIAL_CLIENTS[version](resource, memory);
      await expect(first.connect()).rejects.toThrow(/unauthorized/i);
      const page = await newPage();
      await page.goto(memory.authorizationUrl!.href);
      await signIn(page, user);
      await first.finishAuth(await answer(page, 'Allow'));

      const client = OFFICIAL_CLIENTS[version](resource, memory);
      await client.connect();
      return { client, page };
    }

    it.each(['1.x', '2.x'] as const)(
      '%s goes from the bare URL to a call, refreshes, and loses access on revocation',
      async (version) => {
        const { client } = await connect(version, 'manager');
        expect(replicaOf).toMatchObject({ register: 0, authorize: 1, consent: 0, token: 1 });
        expect(await client.call('who_am_i')).toBe('manager');

        const before = memory.savedTokens;
        advanceClock(3_600_001);
        expect(await client.call('add_car')).toBe('added');
        const { access_token, refresh_token } = memory.savedTokens;
        expect(refresh_token).not.toBe(before.refresh_token);
        const statuses = () =>
          Promise.all(replicas.map(async ({ origin }) => (await call(`${origin}/mcp`, access_token)).status));
        expect(await statuses()).toEqual([200, 200]);

        const [grant] = await replicas[0]!.issuer.listGrants('manager');
        await replicas[1]!.issuer.revokeGrant('manager', grant!.id);
        expect(await statuses()).toEqual([401, 401]);
        memory.authorizationUrl = undefined;
        await expect(client.call('who_am_i')).rejects.toThrow(/unauthorized/i);
        expect(memory.authorizationUrl).toBeDefined();
        await client.close();
      },
    );

    it.each(['1.x', '2.x'] as const)(
      '%s stays connected when parallel calls each refresh',
      async (version) => {
        const { client } = await connect(version, 'manager');
        for (let hour = 0; hour < 3; hour++) {
          advanceClock(3_600_001);
          const names = await Promise.all([1, 2, 3, 4].map(() => client.call('who_am_i')));
          expect(names).toEqual(['manager', 'manager', 'manager', 'manager']);
        }
        await client.close();
      },
    );

    it('2.x steps up to a permission that its user has gained', async () => {
      const { client, page } = await connect('2.x', 'viewer');
      replicas[0]!.users.get('viewer')!.permissions.push('car:write');
      await expect(client.call('add_car')).rejects.toThrow(/unauthorized/i);

      await page.goto(memory.authorizationUrl!.href);
      await client.finishAuth(await answer(page, 'Allow'));
      expect(await client.call('add_car')).toBe('added');
      await client.close();
    });

    it('1.x, which refreshes instead of stepping up, does so once its grant is revoked', async () => {
      const { client, page } = await connect('1.x', 'viewer');
      const { issuer, users } = replicas[0]!;
      users.get('viewer')!.permissions.push('car:write');
      await expect(client.call('add_car')).rejects.toThrow('403');

      await issuer.revokeGrant('viewer', (await issuer.listGrants('viewer'))[0]!.id);
      await expect(client.call('add_car')).rejects.toThrow(/unauthorized/i);
      await page.goto(memory.authorizationUrl!.href);
      await client.finishAuth(await answer(page, 'Allow'));
      expect(await client.call('add_car')).toBe('added');
      await client.close();
    });
  });
});
