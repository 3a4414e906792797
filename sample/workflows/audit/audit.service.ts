import { Injectable, Logger } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import type { McpCallEvent } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import type { KeyedWrite } from '../common/keyed-write.js';
import { AuditEntry } from './audit-entry.entity.js';

@Injectable()
export class AuditService {
  private readonly logger = new Logger('Audit');

  constructor(@InjectRepository(AuditEntry) private readonly entries: Repository<AuditEntry>) {}

  /** Records a change, whether a route or a tool made it. */
  async record(
    { caller, source }: KeyedWrite,
    action: AuditEntry['action'],
    subjectId: number,
  ): Promise<void> {
    await this.entries.insert({
      workspaceId: caller.workspaceId,
      userId: caller.userId,
      source,
      action,
      subjectId,
    });
  }

  /** The access log of the tools: reads, replays and refusals too. It leaves out arguments, which hold customers' data. */
  logToolCall({ tool, callerId, outcome, replayed, durationMs }: McpCallEvent): void {
    this.logger.log(JSON.stringify({ tool, callerId, outcome, replayed, durationMs }));
  }
}
