import { Controller, Get, Query } from '@nestjs/common';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { RequireScope } from '../auth/require-scope.decorator.js';
import { PageQueryDto } from '../common/page.js';
import { IntegrationsService } from './integrations.service.js';

@Controller()
export class IntegrationsController {
  constructor(private readonly integrations: IntegrationsService) {}

  @Get('connections')
  @RequireScope('connections:read')
  connections(@Query() query: PageQueryDto, @CurrentCaller() caller: Caller) {
    return this.integrations.listConnections(query, caller);
  }

  @Get('webhooks')
  @RequireScope('webhooks:read')
  webhooks(@Query() query: PageQueryDto, @CurrentCaller() caller: Caller) {
    return this.integrations.listWebhooks(query, caller);
  }
}
