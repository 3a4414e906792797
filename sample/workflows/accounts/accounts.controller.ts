import { Controller, Get } from '@nestjs/common';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { RequireScope } from '../auth/require-scope.decorator.js';
import { AccountsService } from './accounts.service.js';
import { QuotaService } from './quota.service.js';

@Controller()
export class AccountsController {
  constructor(
    private readonly accounts: AccountsService,
    private readonly quota: QuotaService,
  ) {}

  @Get('context')
  @RequireScope('workspace:read')
  context(@CurrentCaller() caller: Caller) {
    return this.accounts.context(caller);
  }

  @Get('usage')
  @RequireScope('runs:read')
  usage(@CurrentCaller() caller: Caller) {
    return this.quota.usage(caller);
  }
}
