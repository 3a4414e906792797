import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { describeWithRedis, RedisServer } from '../support/redis-server.js';

const HOUR = 3_600_000;

it.each([undefined, 'redis://localhost', { on() {}, isReady: true }])(
  'redisStore refuses %j in place of an ioredis client',
  (client: any) => expect(() => redisStore(client)).toThrow('give it a client of ioredis'),
);

describeWithRedis('redisStore when Redis fails', () => {
  let redis: RedisServer;
  beforeEach(async () => {
    redis = await RedisServer.start();
  });
  afterEach(() => redis.close());

  /** A store whose client has seen Redis go away. */
  async function disconnectedStore(timeoutMs: number) {
    const client = redis.client({ retryStrategy: () => 20, maxRetriesPerRequest: null });
    const store = redisStore(client, { timeoutMs });
    await client.set('mcp:before', 'kept');
    const closed = new Promise((resolve) => client.once('close', resolve));
    await redis.stop();
    await closed;
    return { store, client };
  }

  it('rejects while Redis hangs', async () => {
    const client = redis.client();
    await client.ping();
    redis.pause();
    await expect(redisStore(client, { timeoutMs: 50 }).get('k')).rejects.toThrow(
      'did not answer within 50 ms',
    );
  });

  it('never carries out a write that it rejected while Redis was down', async () => {
    const { store, client } = await disconnectedStore(50);
    await expect(store.set('k', 'late', HOUR)).rejects.toThrow('did not answer');

    await redis.start();
    expect(await client.get('mcp:before')).toBe('kept');
    expect(await client.get('mcp:k')).toBeNull();
  });

  it('rides out a restart that is shorter than its timeout', async () => {
    const { store } = await disconnectedStore(20_000);
    const adding = store.add('before', 'kept', HOUR);
    await redis.start();
    expect(await adding).toBe('kept');
  });

  it('does not report a write that ioredis sent twice as a lost race', async () => {
    let loseNextReply = false;
    const proxy = createServer((near) => {
      const far = connect(redis.port, '127.0.0.1');
      near.on('error', () => {}).on('close', () => far.destroy());
      near.pipe(far).on('data', (reply) => {
        if (loseNextReply) near.destroy();
        else near.write(reply);
        loseNextReply = false;
      });
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    const client = redis.client({ port: (proxy.address() as AddressInfo).port });
    const store = redisStore(client);
    try {
      await client.ping();
      loseNextReply = true;
      await expect(store.add('k', 'mine', HOUR)).rejects.toThrow('may have taken effect');
      loseNextReply = true;
      await expect(store.swap('k', 'mine', { value: 'next', ttlMs: HOUR })).rejects.toThrow(
        'may have taken effect',
      );
      expect(await store.get('k')).toBe('next');
    } finally {
      client.disconnect();
      proxy.close();
    }
  });
});
