import { randomUUID } from 'node:crypto';
import { bullmqRunner } from 'nestjs-mcp-tools/bullmq';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { closeApps, sleep, type wire } from '../support/app.js';
import { RedisServer } from '../support/redis-server.js';

export const TAKES_TASKS = { elicitation: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } };
export const isFinal = ({ status }: any) => ['completed', 'failed', 'cancelled'].includes(status);
export const textOf = (task: any): string => task.result?.content[0].text ?? task.error?.message;

/** A client of the tasks extension, on the wire. */
export function taskClient(app: ReturnType<typeof wire>, headers = {}, capabilities: object = TAKES_TASKS) {
  const meta = { 'io.modelcontextprotocol/clientCapabilities': capabilities };
  const rpc = (method: string, taskId: string, params = {}) =>
    app.rpc(
      `tasks/${method}`,
      { taskId, ...params },
      { modern: true, meta, headers: { ...headers, 'mcp-name': taskId } },
    );
  const call = (name: string, args: object = {}, params = {}) =>
    app.call(name, args, { modern: true, meta, headers, params });

  async function start(name: string, args?: object): Promise<string> {
    const { result, raw } = await call(name, args);
    if (result?.resultType !== 'task') throw new Error(`No task: ${raw}`);
    return result.taskId;
  }

  async function waitFor(id: string, isReached: (task: any) => unknown = isFinal) {
    for (const giveUpAt = Date.now() + 20_000; ; await sleep(10)) {
      const { result, raw } = await rpc('get', id);
      if (!result || Date.now() > giveUpAt) throw new Error(`The task stands at ${raw}`);
      if (isReached(result)) return result;
    }
  }
  const run = async (name: string, args?: object) => waitFor(await start(name, args));
  return { rpc, call, start, waitFor, run };
}

/** One Redis for the tests of a `describe`. Apps that share what `shared()` gives are replicas of each other. */
export function useRedis() {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await RedisServer.start({ persistent: false })));
  afterEach(closeApps);
  afterAll(() => redis.close());
  return {
    server: () => redis,
    shared(leaseMs = 10_000) {
      const name = randomUUID();
      const connection = redis.client();
      return {
        options: { store: redisStore(connection, { prefix: `${name}:` }), tasks: { leaseMs }, secret: name },
        runner: (userOf: (id: string) => unknown, concurrency?: number) =>
          bullmqRunner({ connection, queue: name, userOf, concurrency }),
      };
    },
    /** Every key and text value, as a reader of Redis would find them. */
    async dump(): Promise<string> {
      const client = redis.client();
      const keys = await client.keys('*');
      const values = keys.map(async (key) =>
        (await client.type(key)) === 'hash' ? client.hgetall(key) : client.get(key).catch(() => ''),
      );
      return JSON.stringify([keys, await Promise.all(values)]);
    },
  };
}
