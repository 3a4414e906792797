import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { ApiTokensService } from '../auth/api-tokens.service.js';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { ContextDto } from './accounts.dto.js';
import { User, Workspace } from './accounts.entities.js';

@Injectable()
export class AccountsService {
  constructor(
    @InjectRepository(User) private readonly users: Repository<User>,
    @InjectRepository(Workspace) private readonly workspaces: Repository<Workspace>,
    private readonly tokens: ApiTokensService,
  ) {}

  @McpTool({
    description: 'Show the token, user, workspace and organization that you act as.',
    output: ContextDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('workspace:read')
  async context(@CurrentCaller() caller: Caller): Promise<ContextDto> {
    const user = await this.users.findOneByOrFail({ id: caller.userId });
    const { id, name, organization } = await this.workspaces.findOneByOrFail({ id: caller.workspaceId });
    const token = caller.tokenId === undefined ? null : await this.tokens.get(caller.tokenId);
    return { token, user, workspace: { id, name }, organization };
  }

  /** The caller whom `callerIdOf` has named, while they are still in that workspace. */
  async callerOfTask(callerId: string): Promise<Caller | undefined> {
    const [workspaceId = '', userId = ''] = callerId.split('/');
    const isMember = await this.users.existsBy({ id: userId, workspaceId });
    return isMember ? { userId, workspaceId, scopes: ['workflows:run'] } : undefined;
  }
}
