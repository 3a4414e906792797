import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { RequireScope } from '../auth/require-scope.decorator.js';
import { CurrentWrite, type KeyedWrite } from '../common/keyed-write.js';
import { ListRunsDto, RunIdDto, StartRunDto } from './runs.dto.js';
import { RunsService } from './runs.service.js';

@Controller('runs')
export class RunsController {
  constructor(private readonly runs: RunsService) {}

  @Get()
  @RequireScope('runs:read')
  list(@Query() query: ListRunsDto, @CurrentCaller() caller: Caller) {
    return this.runs.list(query, caller);
  }

  @Get(':runId')
  @RequireScope('runs:read')
  get(@Param() which: RunIdDto, @CurrentCaller() caller: Caller) {
    return this.runs.get(which, caller);
  }

  @Post()
  @RequireScope('workflows:run')
  start(@Body() dto: StartRunDto, @CurrentWrite() write: KeyedWrite) {
    return this.runs.start(dto, write);
  }
}
