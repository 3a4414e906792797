import { type DynamicModule, Inject, Module, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { RunningCalls } from '../call/running-calls.js';
import { destroyFirst } from '../nest/nest-internals.js';

/** Waits for running calls. A module of its own, so that it can do so before any of the app's closes a connection. */
@Module({})
export class McpShutdownModule implements OnModuleDestroy {
  constructor(
    @Inject(RunningCalls) private readonly running: RunningCalls,
    @Inject(ModulesContainer) modules: ModulesContainer,
  ) {
    for (const module of modules.values()) if (module.metatype === McpShutdownModule) destroyFirst(module);
  }

  static create(): DynamicModule {
    return { module: McpShutdownModule, providers: [RunningCalls], exports: [RunningCalls] };
  }

  onModuleDestroy(): Promise<void> {
    return this.running.drain();
  }
}
