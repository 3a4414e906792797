import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { IsInt } from 'class-validator';
import { Redis } from 'ioredis';
import { McpCtx, McpModule, McpTool, type McpContext } from 'nestjs-mcp-tools';
import { redisStore } from 'nestjs-mcp-tools/redis';

const [port, redisUrl, witnessFile] = process.argv.slice(2) as [string, string, string];

class WorkDto {
  @IsInt()
  takesMs!: number;
}

class Worker {
  @McpTool({
    description: 'Leaves a line in a file, which neither a kill nor Redis can undo.',
    idempotencyKey: true,
  })
  async work({ takesMs }: WorkDto, @McpCtx() context: McpContext) {
    const answer = `${context.idempotencyKey} ${randomUUID()}`;
    appendFileSync(witnessFile, `${answer}\n`);
    await sleep(takesMs);
    return answer;
  }
}

@Module({
  imports: [
    McpModule.forRoot({
      auth: () => ({ user: { id: 'caller' } }),
      store: redisStore(new Redis(redisUrl).on('error', () => {})),
      idempotency: { leaseMs: 1500, waitMs: 500 },
    }),
  ],
  providers: [Worker],
})
class AppModule {}

// The pipe closes when the test's process ends, however it ends.
process.stdin.on('close', () => process.exit()).resume();

const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(port, '127.0.0.1');
console.log('listening');
