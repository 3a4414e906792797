import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { McpModule } from 'nestjs-mcp-tools';
import { bullmqRunner } from 'nestjs-mcp-tools/bullmq';
import { BuiltInIssuer } from 'nestjs-mcp-tools/oauth';
import { AccountsModule } from './accounts/accounts.module.js';
import { AccountsService } from './accounts/accounts.service.js';
import { AuditModule } from './audit/audit.module.js';
import { AuditService } from './audit/audit.service.js';
import { ApiTokenGuard } from './auth/api-token.guard.js';
import { ApiTokensService } from './auth/api-tokens.service.js';
import { AuthModule } from './auth/auth.module.js';
import type { Caller } from './auth/caller.js';
import { SECRET } from './config.js';
import { IntegrationsModule } from './integrations/integrations.module.js';
import { OAuthModule } from './oauth/oauth.module.js';
import { RunsModule } from './runs/runs.module.js';
import { WorkflowToolsService } from './runs/workflow-tools.service.js';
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
      imports: [StoreModule, AuditModule, AuthModule, OAuthModule],
      inject: [SharedStore, AuditService, ApiTokensService, BuiltInIssuer],
      useFactory: (
        { store, redis }: SharedStore,
        audit: AuditService,
        tokens: ApiTokensService,
        oauth: BuiltInIssuer,
      ) => ({
        name: 'workflows',
        instructions:
          'Inspect and run the automations of one workspace. Call context to learn which, ' +
          'and workflow_readiness before workflow_run.',
        manifest: true,
        auth: {
          oauth,
          guards: [ApiTokenGuard],
          // The app's guard knows only the app's own tokens, so an OAuth caller's call carries one.
          actAs: (caller: Caller) => ({ authorization: `Bearer ${tokens.issueShortLived(caller)}` }),
        },
        secret: SECRET,
        store,
        // Without Redis, a task runs in the process that took the call.
        taskRunner:
          redis &&
          bullmqRunner({
            connection: redis,
            queue: 'workflows',
            userOf: (id, moduleRef) => moduleRef.get(AccountsService, { strict: false }).callerOfTask(id),
          }),
        toolsOf: (caller: Caller, moduleRef) =>
          moduleRef.get(WorkflowToolsService, { strict: false }).toolsOf(caller),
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
