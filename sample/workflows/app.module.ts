import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { McpModule } from 'nestjs-mcp-tools';
import { AccountsModule } from './accounts/accounts.module.js';
import { AuditModule } from './audit/audit.module.js';
import { AuditService } from './audit/audit.service.js';
import { AuthModule } from './auth/auth.module.js';
import type { Caller } from './auth/caller.js';
import { IntegrationsModule } from './integrations/integrations.module.js';
import { RunsModule } from './runs/runs.module.js';
import { SharedStore, StoreModule } from './store.module.js';
import { SupportModule } from './support/support.module.js';
import { WorkflowsModule } from './workflows/workflows.module.js';

@Module({
  imports: [
    TypeOrmModule.forRoot({ type: 'sqljs', autoLoadEntities: true, synchronize: true }),
    AuthModule,
    AccountsModule,
    IntegrationsModule,
    WorkflowsModule,
    RunsModule,
    SupportModule,
    // There is no `auth` option: the app's global guard authenticates MCP callers like everyone else.
    McpModule.forRootAsync({
      imports: [StoreModule, AuditModule],
      inject: [SharedStore, AuditService],
      useFactory: ({ store }: SharedStore, audit: AuditService) => ({
        name: 'workflows',
        instructions:
          'Inspect and run the automations of one workspace. Call context to learn which, ' +
          'and workflow_readiness before workflow_run.',
        manifest: true,
        store,
        permissionsOf: (caller: Caller) => caller.scopes,
        // A user who belongs to two workspaces must not get the kept answers of one in the other.
        callerIdOf: (caller: Caller) => `${caller.workspaceId}/${caller.userId}`,
        redact: ['credentials', 'signingSecret'],
        onCall: (event) => audit.logToolCall(event),
      }),
    }),
  ],
})
export class AppModule {}
