import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { findPage, PageQueryDto } from '../common/page.js';
import { ConnectionPageDto, WebhookPageDto } from './integrations.dto.js';
import { Connection, Webhook } from './integrations.entities.js';

@Injectable()
export class IntegrationsService {
  constructor(
    @InjectRepository(Connection) private readonly connections: Repository<Connection>,
    @InjectRepository(Webhook) private readonly webhooks: Repository<Webhook>,
  ) {}

  @McpTool({
    name: 'connections_list',
    description: "List the workspace's accounts at other services, and whether each still works.",
    output: ConnectionPageDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('connections:read')
  listConnections(query: PageQueryDto, @CurrentCaller() { workspaceId }: Caller): Promise<ConnectionPageDto> {
    return findPage(this.connections, { workspaceId }, query);
  }

  @McpTool({
    name: 'webhooks_list',
    description: "List the addresses to which the workspace's events are sent.",
    output: WebhookPageDto,
    annotations: { readOnlyHint: true },
  })
  @McpPermissions('webhooks:read')
  listWebhooks(query: PageQueryDto, @CurrentCaller() { workspaceId }: Caller): Promise<WebhookPageDto> {
    return findPage(this.webhooks, { workspaceId }, query);
  }

  async activeProviders({ workspaceId }: Caller): Promise<Set<string>> {
    const active = await this.connections.findBy({ workspaceId, status: 'active' });
    return new Set(active.map((connection) => connection.provider));
  }
}
