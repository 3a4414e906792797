import { Injectable, NotFoundException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { findPage, PageQueryDto } from '../common/page.js';
import { IntegrationsService } from '../integrations/integrations.service.js';
import { Workflow } from './workflow.entity.js';
import { ReadinessDto, WorkflowDto, WorkflowIdDto, WorkflowPageDto } from './workflows.dto.js';

@Injectable()
@McpPermissions('workflows:read')
export class WorkflowsService {
  constructor(
    @InjectRepository(Workflow) private readonly workflows: Repository<Workflow>,
    private readonly integrations: IntegrationsService,
  ) {}

  @McpTool({
    name: 'workflows_list',
    description: "List the workspace's workflows, newest first.",
    output: WorkflowPageDto,
    annotations: { readOnlyHint: true },
  })
  list(query: PageQueryDto, @CurrentCaller() { workspaceId }: Caller): Promise<WorkflowPageDto> {
    return findPage(this.workflows, { workspaceId }, query);
  }

  @McpTool({
    name: 'workflows_get',
    description: 'Get one workflow with its steps.',
    output: WorkflowDto,
    annotations: { readOnlyHint: true },
  })
  async get({ workflowId }: WorkflowIdDto, @CurrentCaller() { workspaceId }: Caller): Promise<WorkflowDto> {
    const workflow = await this.workflows.findOneBy({ id: workflowId, workspaceId });
    if (!workflow) throw new NotFoundException(`The workspace has no workflow with the id ${workflowId}.`);
    return workflow;
  }

  @McpTool({
    name: 'workflow_readiness',
    description: 'Check whether a workflow can run now, and say what stops it. This spends no quota.',
    output: ReadinessDto,
    annotations: { readOnlyHint: true },
  })
  async readiness(which: WorkflowIdDto, @CurrentCaller() caller: Caller): Promise<ReadinessDto> {
    const { enabled, steps } = await this.get(which, caller);
    const connected = await this.integrations.activeProviders(caller);
    const problems = steps
      .filter((step) => !connected.has(step.provider))
      .map((step) => `The step "${step.name}" needs an active ${step.provider} connection.`);
    if (!enabled) problems.unshift('The workflow is switched off.');
    return { ready: problems.length === 0, problems };
  }

  published({ workspaceId }: Caller): Promise<Workflow[]> {
    return this.workflows.find({ where: { workspaceId, enabled: true }, order: { id: 'ASC' } });
  }
}
