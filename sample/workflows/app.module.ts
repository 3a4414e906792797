import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { McpModule } from 'nestjs-mcp-tools';
import { BuiltInIssuer } from 'nestjs-mcp-tools/oauth';
import { AccountsModule } from './accounts/accounts.module.js';
import { AuditModule } from './audit/audit.module.js';
import { AuditService } from './audit/audit.service.js';
import { ApiTokenGuard } from './auth/api-token.guard.js';
import { AuthModule } from './auth/auth.module.js';
import type { Caller } from './auth/caller.js';
import { SECRET } from './config.js';
import { IntegrationsModule } from './integrations/integrations.module.js';
import { OAuthModule } from './oauth/oauth.module.js';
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
    McpModule.forRootAsync({
      imports: [StoreModule, AuditModule, OAuthModule],
      inject: [SharedStore, AuditService, BuiltInIssuer],
      useFactory: ({ store }: SharedStore, audit: AuditService, oauth: BuiltInIssuer) => ({
        name: 'workflows',
        instructions:
          'Inspect and run the automations of one workspace. Call context to learn which, ' +
          'and workflow_readiness before workflow_run.',
        manifest: true,
        // The global guard knows only API tokens. Here it runs for callers without an OAuth token, and only once.
        auth: { oauth, guards: [ApiTokenGuard], replaces: [ApiTokenGuard] },
        secret: SECRET,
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
