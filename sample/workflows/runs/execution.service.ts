import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpContext, McpCtx, McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { CurrentWrite, type KeyedWrite } from '../common/keyed-write.js';
import type { Workflow } from '../workflows/workflow.entity.js';
import { WorkflowsService } from '../workflows/workflows.service.js';
import { PROVIDERS } from './providers.js';
import { RunDto, StartRunDto } from './runs.dto.js';
import { Run, RunStatus, RunStep } from './runs.entities.js';
import { RunsService } from './runs.service.js';

@Injectable()
export class ExecutionService {
  constructor(
    @InjectRepository(Run) private readonly runs: Repository<Run>,
    @InjectRepository(RunStep) private readonly steps: Repository<RunStep>,
    private readonly runsService: RunsService,
    private readonly workflows: WorkflowsService,
  ) {}

  @McpTool({
    name: 'workflow_execute',
    description:
      "Run a workflow to its end, and get the status of each step. This spends one of the plan's runs.",
    output: RunDto,
    idempotencyKey: true,
    task: true,
  })
  @McpPermissions('workflows:run')
  async execute(
    dto: StartRunDto,
    @CurrentWrite() write: KeyedWrite,
    @McpCtx() context: McpContext,
  ): Promise<RunDto> {
    const workflow = await this.workflows.get(dto, write.caller);
    const { id: runId } = await this.runsService.start(dto, write);
    // The key may belong to a run that has been carried out already.
    const { affected } = await this.runs.update(
      { id: runId, status: RunStatus.Queued },
      { status: RunStatus.Running },
    );
    if (affected) {
      const status = await this.runSteps(runId, workflow.steps, dto.input ?? {}, context);
      await this.runs.update(runId, { status });
    }
    return this.runsService.get({ runId }, write.caller);
  }

  private async runSteps(
    runId: number,
    steps: Workflow['steps'],
    data: Record<string, unknown>,
    { signal, reportProgress }: McpContext,
  ): Promise<RunStatus> {
    for (const [progress, { name, provider }] of steps.entries()) {
      if (signal.aborted) return RunStatus.Failed;
      reportProgress({ progress, total: steps.length, message: name });
      try {
        data = PROVIDERS[provider]!(data);
      } catch (error) {
        await this.steps.insert({ runId, name, status: RunStatus.Failed, payload: String(error) });
        return RunStatus.Failed;
      }
      await this.steps.insert({ runId, name, status: RunStatus.Succeeded, payload: JSON.stringify(data) });
    }
    return RunStatus.Succeeded;
  }
}
