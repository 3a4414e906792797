import { Inject, Module, type OnModuleDestroy } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { destroyFirst } from '../nest/nest-internals.js';
import { Mount } from './mount.js';

/**
 * Waits for running calls before any module of the app closes a connection. Nest destroys global modules last,
 * with those that they inject from, so this one stands apart from `McpModule` and looks the calls up itself.
 */
@Module({})
export class McpShutdownModule implements OnModuleDestroy {
  constructor(
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Inject(ModulesContainer) modules: ModulesContainer,
  ) {
    destroyFirst(modules, McpShutdownModule);
  }

  async onModuleDestroy(): Promise<void> {
    const mounts = this.moduleRef.get(Mount, { strict: false, each: true });
    await Promise.all(mounts.map(({ running }) => running.drain()));
  }
}
