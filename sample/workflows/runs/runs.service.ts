import { Injectable, NotFoundException, UnprocessableEntityException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { QuotaService } from '../accounts/quota.service.js';
import { AuditService } from '../audit/audit.service.js';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { createOnce } from '../common/create-once.js';
import { CurrentWrite, type KeyedWrite } from '../common/keyed-write.js';
import { findPage } from '../common/page.js';
import { WorkflowsService } from '../workflows/workflows.service.js';
import { ListRunsDto, RunDto, RunIdDto, RunPageDto, StartRunDto } from './runs.dto.js';
import { Run, RunStatus, RunStep } from './runs.entities.js';

@Injectable()
export class RunsService {
  constructor(
    @InjectRepository(Run) private readonly runs: Repository<Run>,
    @InjectRepository(RunStep) private readonly steps: Repository<RunStep>,
    private readonly workflows: WorkflowsService,
    private readonly quota: QuotaService,
    private readonly audit: AuditService,
  ) {}

  @McpTool({
    name: 'runs_list',
    description: "List the workspace's runs, newest first.",
    output: RunPageDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('runs:read')
  list(query: ListRunsDto, @CurrentCaller() { workspaceId }: Caller): Promise<RunPageDto> {
    const { workflowId, status } = query;
    const filters = { ...(typeof workflowId === 'number' && { workflowId }), ...(status && { status }) };
    return findPage(this.runs, { ...filters, workspaceId }, query);
  }

  @McpTool({
    name: 'runs_get',
    description: 'Get one run, with the status of each step.',
    output: RunDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('runs:read')
  async get({ runId }: RunIdDto, @CurrentCaller() { workspaceId }: Caller): Promise<RunDto> {
    const run = await this.runs.findOneBy({ id: runId, workspaceId });
    if (!run) throw new NotFoundException(`The workspace has no run with the id ${runId}.`);
    return Object.assign(run, { steps: await this.steps.find({ where: { runId }, order: { id: 'ASC' } }) });
  }

  @McpTool({
    name: 'workflow_run',
    description: "Queue a run of a workflow. This spends one of the plan's runs. Follow it with runs_get.",
    output: RunDto,
    idempotencyKey: true,
  })
  @McpPermissions('workflows:run')
  async start(dto: StartRunDto, @CurrentWrite() write: KeyedWrite): Promise<RunDto> {
    const { caller } = write;
    const runId = await createOnce(this.runs, write, dto, async (columns) => {
      const { ready, problems } = await this.workflows.readiness(dto, caller);
      if (!ready) throw new UnprocessableEntityException(`The workflow is not ready. ${problems.join(' ')}`);

      const run = { ...columns, workflowId: dto.workflowId, status: RunStatus.Queued };
      const { id } = await this.quota.spendOn(caller, () => this.runs.save(run, { transaction: false }));
      await this.audit.record(write, 'run.started', id);
      return id;
    });
    return this.get({ runId }, caller);
  }
}
