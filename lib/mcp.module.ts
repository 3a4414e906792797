import {
  type DynamicModule,
  Inject,
  Module,
  type NestModule,
  type OnApplicationBootstrap,
  type OnModuleInit,
  Optional,
  type Provider,
} from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModuleRef, ModulesContainer } from '@nestjs/core';
import { dataTools } from './data-tools/data-tools.feature.js';
import { explorer } from './explorer/explorer.feature.js';
import { endpointController } from './http/endpoint.controller.js';
import type {
  McpModuleAsyncOptions,
  McpModuleOptions,
  McpOptions,
  McpOptionsFactory,
} from './mcp.options.js';
import { McpService } from './mcp.service.js';
import { nestApp } from './nest/nest-app.js';
import { resultPieces } from './pieces/pieces.feature.js';
import { toolSearch } from './search/search.feature.js';
import type { Feature } from './server/mcp-server.js';
import { Mount } from './server/mount.js';
import { McpShutdownModule } from './server/shutdown.module.js';
import { subscriptions } from './subscriptions/subscriptions.feature.js';
import { tasks } from './tasks/tasks.feature.js';
import { toolsets } from './toolsets/toolsets.feature.js';
import { tracing } from './tracing/tracing.feature.js';
import { BootError } from './utils/boot-error.js';
import { views } from './views/views.feature.js';

/** The optional parts of the library. Nothing else imports them. Each may wrap those before it. */
const FEATURES: Feature[] = [
  dataTools,
  resultPieces,
  tasks,
  toolSearch,
  toolsets,
  views,
  explorer,
  subscriptions,
  tracing,
];

const OPTIONS = Symbol('McpOptions');

function optionsProviders({ useFactory, inject, useClass, useExisting }: McpModuleAsyncOptions): Provider[] {
  if (useFactory) return [{ provide: OPTIONS, useFactory, inject }];
  const factory = useClass ?? useExisting;
  if (!factory)
    throw new BootError('McpModule.forRootAsync needs `useFactory`, `useClass` or `useExisting`.');
  const create = (source: McpOptionsFactory): unknown => source.createMcpOptions();
  return [{ provide: OPTIONS, useFactory: create, inject: [factory] }, ...(useClass ? [useClass] : [])];
}

/**
 * Serves the app's `@McpTool`, `@McpResource` and `@McpPrompt` methods over stateless Streamable HTTP.
 *
 * @example
 * @Module({ imports: [McpModule.forRoot({ auth: { guards: [JwtAuthGuard] } })] })
 * export class AppModule {}
 */
@Module({})
export class McpModule implements NestModule, OnModuleInit, OnApplicationBootstrap {
  constructor(
    @Optional() @Inject(Mount) private readonly mount: Mount,
    @Inject(HttpAdapterHost) private readonly adapterHost: HttpAdapterHost,
  ) {
    if (!mount) {
      throw new BootError(
        'Import McpModule.forRoot() in place of McpModule, once, in the root module. It finds the tools of all modules.',
      );
    }
  }

  /**
   * @example
   * McpModule.forRoot({ instructions: 'Look up cars in stock.' });
   */
  static forRoot({ path, imports, ...options }: McpModuleOptions = {}): DynamicModule {
    path ??= options.servers ? '/mcp/:server' : '/mcp';
    return McpModule.forRootAsync({ path, imports, useFactory: () => options });
  }

  /**
   * @example
   * McpModule.forRootAsync({
   *   inject: [ConfigService],
   *   useFactory: (config: ConfigService) => ({ secret: config.getOrThrow('MCP_SECRET') }),
   * });
   */
  static forRootAsync(options: McpModuleAsyncOptions): DynamicModule {
    const { path = '/mcp', imports = [], inject, useFactory, useClass, useExisting, ...misplaced } = options;
    const [stray] = Object.keys(misplaced);
    if (stray)
      throw new BootError(`McpModule.forRootAsync does not take \`${stray}\`. Return it from the factory.`);
    const controller = endpointController(path);
    const mount: Provider = {
      provide: Mount,
      inject: [ApplicationConfig, ModulesContainer, ModuleRef, OPTIONS],
      useFactory(
        config: ApplicationConfig,
        modules: ModulesContainer,
        moduleRef: ModuleRef,
        given: McpOptions,
      ) {
        return new Mount(nestApp(config, modules, moduleRef, controller), controller, given, FEATURES);
      },
    };
    return {
      module: McpModule,
      global: true,
      imports: [McpShutdownModule, ...imports],
      controllers: [controller],
      providers: [...optionsProviders({ inject, useFactory, useClass, useExisting }), mount, McpService],
      exports: [McpService],
    };
  }

  /** @internal */
  configure(): Promise<void> {
    return this.mount.attach(this.adapterHost.httpAdapter);
  }

  /** @internal */
  onModuleInit(): Promise<void> {
    return this.mount.init();
  }

  /** @internal */
  onApplicationBootstrap(): Promise<void> {
    return this.mount.open();
  }
}
