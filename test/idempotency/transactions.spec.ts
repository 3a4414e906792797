import { AsyncLocalStorage } from 'node:async_hooks';
import { type CallHandler, Controller, Injectable, Post, UseInterceptors } from '@nestjs/common';
import { McpTool, memoryStore } from 'nestjs-mcp-tools';
import type { Pool, PoolClient } from 'pg';
import { defer, lastValueFrom, retry } from 'rxjs';
import { closeApps, PLATFORMS, startApp } from '../support/app.js';
import { describeWithPostgres, PostgresServer } from '../support/postgres-server.js';

const transactions = new AsyncLocalStorage<PoolClient>();
const BOOK = 'INSERT INTO bookings SELECT $1, count(*) FROM bookings';
let pool: Pool;
let rivals: number;
let failures: string[];

/** Runs the method in a serializable transaction. A rival that commits first makes its COMMIT fail. */
async function inTransaction(next: CallHandler) {
  const [client, rival] = [await pool.connect(), await pool.connect()];
  try {
    await client.query('BEGIN ISOLATION LEVEL SERIALIZABLE');
    const result = await transactions.run(client, () => lastValueFrom(next.handle()));
    if (rivals-- > 0) {
      await rival.query('BEGIN ISOLATION LEVEL SERIALIZABLE');
      await rival.query(BOOK, ['rival']);
      await rival.query('COMMIT');
    }
    await client.query('COMMIT').catch((error) => {
      failures.push(error.code);
      throw error;
    });
    return result;
  } catch (error) {
    await client.query('ROLLBACK');
    throw error;
  } finally {
    client.release();
    rival.release();
  }
}

const retrying = {
  intercept: (_: unknown, next: CallHandler) => defer(() => inTransaction(next)).pipe(retry(3)),
};
const keyed = { description: 'Book a seat.', idempotencyKey: true } as const;

async function book() {
  await transactions.getStore()!.query(BOOK, ['ours']);
  return { booked: true };
}

@Injectable()
@UseInterceptors(retrying)
class Bookings {
  @McpTool(keyed)
  service() {
    return book();
  }

  @McpTool(keyed)
  observable() {
    return defer(book);
  }
}

@Controller('bookings')
@UseInterceptors(retrying)
class BookingsController {
  @Post()
  @McpTool(keyed)
  route() {
    return book();
  }
}

describeWithPostgres('a keyed tool under an interceptor that retries a failed COMMIT', () => {
  let postgres: PostgresServer;
  beforeAll(async () => {
    postgres = await PostgresServer.start();
    pool = postgres.pool();
    await pool.query('CREATE TABLE bookings (who text, seat int)');
  });
  afterEach(closeApps);
  afterAll(() => postgres.close());

  const ourRows = async () => (await pool.query("SELECT FROM bookings WHERE who = 'ours'")).rowCount;

  describe.each(PLATFORMS)('on %s', (platform) => {
    it.each(['service', 'observable', 'route'])(
      'says success only for a %s that was committed',
      async (tool) => {
        await pool.query('TRUNCATE bookings');
        [rivals, failures] = [1, []];
        const { call } = await startApp({
          platform,
          providers: [Bookings],
          controllers: [BookingsController],
          mcp: { auth: () => ({ user: { id: 1 } }), store: memoryStore() },
        });
        const answer = async (idempotencyKey: string) => (await call(tool, { idempotencyKey })).text;

        expect(await answer('lost')).toMatch(/^OUTCOME_UNKNOWN: /);
        expect(await answer('lost')).toMatch(/^OUTCOME_UNKNOWN: /);
        expect([failures, await ourRows()]).toEqual([['40001'], 0]);

        expect([await answer('new'), await answer('new')]).toEqual(['{"booked":true}', '{"booked":true}']);
        expect(await ourRows()).toBe(1);
      },
    );
  });
});
