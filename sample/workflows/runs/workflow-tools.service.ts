import { Injectable } from '@nestjs/common';
import type { McpCallerTool } from 'nestjs-mcp-tools';
import type { Caller } from '../auth/caller.js';
import { WorkflowsService } from '../workflows/workflows.service.js';
import { ExecutionService } from './execution.service.js';
import { RunDto, RunInputDto } from './runs.dto.js';

/** A workflow's name is any text, and a tool's is not. */
const slugOf = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
    .slice(0, 40);

@Injectable()
export class WorkflowToolsService {
  constructor(
    private readonly workflows: WorkflowsService,
    private readonly execution: ExecutionService,
  ) {}

  /** One tool for each workflow that the caller's workspace has published. */
  async toolsOf(caller: Caller): Promise<McpCallerTool[]> {
    const published = await this.workflows.published(caller);
    return published.map(({ id: workflowId, name, steps }) => ({
      name: `run_${workflowId}_${slugOf(name)}`,
      description: `Run "${name}": ${steps.map((step) => step.name).join(', then ')}. This spends one of the plan's runs.`,
      input: RunInputDto,
      output: RunDto,
      permissions: ['workflows:run'],
      toolset: 'published',
      idempotencyKey: true,
      handler: ({ input }: RunInputDto, context) =>
        this.execution.execute(
          { workflowId, input },
          { caller, source: 'mcp', idempotencyKey: context.idempotencyKey! },
          context,
        ),
    }));
  }
}
