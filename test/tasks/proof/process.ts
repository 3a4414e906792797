// One process of the proof: a server that only queues, a worker without HTTP, or a server that runs its own tasks.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Body, Controller, Module, Post, UnauthorizedException } from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { IsInt, IsString } from 'class-validator';
import { Redis } from 'ioredis';
import { McpCtx, McpModule, McpTool, type McpContext } from 'nestjs-mcp-tools';
import { bullmqRunner } from 'nestjs-mcp-tools/bullmq';
import { redisStore } from 'nestjs-mcp-tools/redis';

const [role, port, redisUrl, witnessFile] = process.argv.slice(2) as [string, string, string, string];

class WorkDto {
  @IsString() name!: string;
  @IsInt() takesMs!: number;
  /** Makes a task last for as long as this process, and only there. */
  @IsInt() stuckInPid!: number;
}

/** Leaves a line in a file, which neither a kill nor Redis can undo. */
async function work({ name, takesMs, stuckInPid }: WorkDto, { user }: McpContext) {
  appendFileSync(witnessFile, `${name} ${process.pid}\n`);
  await sleep(stuckInPid === process.pid ? 600_000 : takesMs);
  return `${name} of ${user.id}`;
}

class Login {
  canActivate(context: any) {
    const request = context.switchToHttp().getRequest();
    const id = /^Bearer token-of-(.+)/.exec(request.headers.authorization ?? '')?.[1];
    if (!id) throw new UnauthorizedException();
    return Boolean((request.user = { id }));
  }
}

@Controller()
class Work {
  @McpTool({ description: 'A service tool.', task: true, idempotencyKey: true })
  keyed(dto: WorkDto, @McpCtx() context: McpContext) {
    return work(dto, context);
  }

  @Post('work')
  @McpTool({ description: 'A route.', task: true })
  route(@Body() dto: WorkDto, @McpCtx() context: McpContext) {
    return work(dto, context);
  }

  @McpTool({ description: 'May run again.', task: true, annotations: { idempotentHint: true } })
  repeatable(dto: WorkDto, @McpCtx() context: McpContext) {
    return work(dto, context);
  }
}

const connection = new Redis(redisUrl).on('error', () => {});
const concurrency = role === 'worker' ? 10 : 0;
const leaseMs = Number(process.env.PROOF_LEASE_MS ?? 10_000);

@Module({
  imports: [
    McpModule.forRoot({
      auth: { guards: [Login], actAs: ({ id }) => ({ authorization: `Bearer token-of-${id}` }) },
      store: redisStore(connection),
      tasks: { leaseMs },
      idempotency: { leaseMs },
      taskRunner:
        role === 'alone' ? undefined : bullmqRunner({ connection, concurrency, userOf: (id) => ({ id }) }),
    }),
  ],
  controllers: [Work],
  providers: [{ provide: APP_GUARD, useClass: Login }],
})
class AppModule {}

// The pipe closes when the test's process ends, however it ends.
process.stdin.on('close', () => process.exit()).resume();

if (role === 'worker') await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
else await (await NestFactory.create(AppModule, { logger: ['error'] })).listen(port, '127.0.0.1');
console.log('ready');
