import { Module } from '@nestjs/common';
import { BuiltInIssuer, builtInIssuer } from 'nestjs-mcp-tools/oauth';
import type { Scope } from '../auth/caller.js';
import { publicOrigin } from '../../address.js';
import { LoginModule } from '../login/login.module.js';
import { LoginService } from '../login/login.service.js';
import { GrantsController } from './grants.controller.js';

// `workflows:run` spends quota and changes other systems, so it stays with API tokens.
const OFFERED_SCOPES = {
  'workspace:read': 'See your email address, workspace and organization',
  'workflows:read': 'See your workflows and their steps',
  'runs:read': 'See past runs and how much quota is left',
  'connections:read': 'See which services are connected',
  'webhooks:read': 'See your webhooks',
  'support:write': 'Open support tickets in your name',
} satisfies Partial<Record<Scope, string>>;

@Module({
  imports: [LoginModule],
  controllers: [GrantsController],
  providers: [
    {
      provide: BuiltInIssuer,
      inject: [LoginService],
      useFactory: (login: LoginService) =>
        builtInIssuer({
          appName: 'Workflows',
          resource: `${publicOrigin()}/api/mcp`,
          path: '/api/oauth/mcp',
          scopes: OFFERED_SCOPES,
          tokenPrefix: 'wfo_',
          loginUrl: '/api/login',
          signedInUserId: (request) => login.signedInUserId(request),
          userOf: (id) => login.callerOf(id),
        }),
    },
  ],
  exports: [BuiltInIssuer],
})
export class OAuthModule {}
