import { Controller, Get, Param, Query } from '@nestjs/common';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { RequireScope } from '../auth/require-scope.decorator.js';
import { PageQueryDto } from '../common/page.js';
import { WorkflowIdDto } from './workflows.dto.js';
import { WorkflowsService } from './workflows.service.js';

@Controller('workflows')
@RequireScope('workflows:read')
export class WorkflowsController {
  constructor(private readonly workflows: WorkflowsService) {}

  @Get()
  list(@Query() query: PageQueryDto, @CurrentCaller() caller: Caller) {
    return this.workflows.list(query, caller);
  }

  @Get(':workflowId')
  get(@Param() which: WorkflowIdDto, @CurrentCaller() caller: Caller) {
    return this.workflows.get(which, caller);
  }

  @Get(':workflowId/readiness')
  readiness(@Param() which: WorkflowIdDto, @CurrentCaller() caller: Caller) {
    return this.workflows.readiness(which, caller);
  }
}
