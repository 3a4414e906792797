import { Injectable, Logger, Module, type OnApplicationShutdown } from '@nestjs/common';
import { Redis } from 'ioredis';
import { memoryStore } from 'nestjs-mcp-tools';
import { redisStore } from 'nestjs-mcp-tools/redis';

@Injectable()
export class SharedStore implements OnApplicationShutdown {
  private readonly logger = new Logger('Redis');
  readonly redis = process.env.REDIS_URL
    ? new Redis(process.env.REDIS_URL).on('error', (error) => this.logger.warn(String(error)))
    : undefined;

  readonly store = this.redis ? redisStore(this.redis, { prefix: 'workflows:' }) : memoryStore();

  // The last of the shutdown hooks, so that running calls have recorded their answers.
  onApplicationShutdown(): void {
    this.redis?.disconnect();
  }
}

@Module({ providers: [SharedStore], exports: [SharedStore] })
export class StoreModule {}
