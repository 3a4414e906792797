import { Injectable } from '@nestjs/common';
import { Redis } from 'ioredis';
import { McpModule, McpTool, memoryStore } from 'nestjs-mcp-tools';
import { bullmqRunner } from 'nestjs-mcp-tools/bullmq';
import { redisStore } from 'nestjs-mcp-tools/redis';
import { FoundDto, RowsDto, SearchDto } from './dtos.js';
import { JwtGuard, listen, USER } from './host.js';
import type { Setting, Started } from './spec.js';
import { ROWS, searchCars } from './work.js';

@Injectable()
class CarsService {
  @McpTool({ description: 'Find cars.', output: FoundDto, task: true })
  searchCars(search: SearchDto) {
    return searchCars(search);
  }

  @McpTool({ description: 'List all cars.', output: RowsDto, task: true })
  listRows() {
    return ROWS;
  }
}

async function cpuMicrosOf(redis: Redis): Promise<number> {
  const seconds = [...(await redis.info('cpu')).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)];
  return seconds.reduce((sum, [, value]) => sum + Number(value) * 1e6, 0);
}

export async function start(setting: Setting): Promise<Started> {
  const { concurrency } = setting;
  const redis = setting.store === 'redis' ? new Redis({ path: setting.redisPath! }) : undefined;
  const name = String(process.pid);
  const { token } = await listen(setting, {
    imports: [
      McpModule.forRoot({
        auth: { guards: [JwtGuard] },
        store: redis
          ? redisStore(redis, { prefix: `${name}:` })
          : memoryStore({ maxKeys: Infinity, maxBytes: Infinity }),
        // One caller makes all the tasks of a run.
        storeLimits: { callerBytes: 2 ** 33, totalBytes: 2 ** 34 },
        taskRunner:
          concurrency === undefined
            ? undefined
            : bullmqRunner({ connection: redis!, queue: name, concurrency, userOf: () => USER }),
      }),
    ],
    providers: [CarsService],
  });
  return { token, redisMicros: redis && (() => cpuMicrosOf(redis)) };
}
