import { HttpException, HttpStatus, Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Raw, Repository } from 'typeorm';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { UsageDto } from './accounts.dto.js';
import { Workspace } from './accounts.entities.js';

@Injectable()
export class QuotaService {
  constructor(@InjectRepository(Workspace) private readonly workspaces: Repository<Workspace>) {}

  @McpTool({
    name: 'usage_get',
    description: "Show how many of the plan's runs the workspace has used.",
    output: UsageDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('runs:read')
  async usage(@CurrentCaller() caller: Caller): Promise<UsageDto> {
    const { runLimit, runsUsed } = await this.workspaces.findOneByOrFail({ id: caller.workspaceId });
    return { runLimit, runsUsed, runsLeft: Math.max(runLimit - runsUsed, 0) };
  }

  /** Spends one run on `start`, and gives it back if that fails. */
  async spendOn<T>({ workspaceId: id }: Caller, start: () => Promise<T>): Promise<T> {
    // One conditional statement, so that two callers cannot both take the last run.
    const runsUsed = Raw((column) => `${column} < runLimit`);
    const { affected } = await this.workspaces.increment({ id, runsUsed }, 'runsUsed', 1);
    if (!affected) {
      throw new HttpException(
        'The workspace has used all the runs of its plan.',
        HttpStatus.PAYMENT_REQUIRED,
      );
    }
    try {
      return await start();
    } catch (error) {
      await this.workspaces.decrement({ id }, 'runsUsed', 1);
      throw error;
    }
  }
}
