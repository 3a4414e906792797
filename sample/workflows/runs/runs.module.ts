import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { AccountsModule } from '../accounts/accounts.module.js';
import { AuditModule } from '../audit/audit.module.js';
import { WorkflowsModule } from '../workflows/workflows.module.js';
import { ExecutionService } from './execution.service.js';
import { RunsController } from './runs.controller.js';
import { Run, RunStep } from './runs.entities.js';
import { RunsService } from './runs.service.js';
import { WorkflowToolsService } from './workflow-tools.service.js';

@Module({
  imports: [TypeOrmModule.forFeature([Run, RunStep]), AccountsModule, AuditModule, WorkflowsModule],
  controllers: [RunsController],
  providers: [ExecutionService, RunsService, WorkflowToolsService],
})
export class RunsModule {}
