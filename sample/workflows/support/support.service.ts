import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { McpPermissions, McpTool } from 'nestjs-mcp-tools';
import { Repository } from 'typeorm';
import { AuditService } from '../audit/audit.service.js';
import { createOnce } from '../common/create-once.js';
import { CurrentWrite, type KeyedWrite } from '../common/keyed-write.js';
import { CreateTicketDto, TicketDto } from './support.dto.js';
import { Ticket } from './ticket.entity.js';

@Injectable()
export class SupportService {
  constructor(
    @InjectRepository(Ticket) private readonly tickets: Repository<Ticket>,
    private readonly audit: AuditService,
  ) {}

  @McpTool({
    name: 'support_create_ticket',
    description: 'Open a ticket with the support team.',
    output: TicketDto,
    idempotencyKey: true,
    annotations: { destructiveHint: false },
  })
  @McpPermissions('support:write')
  async createTicket(dto: CreateTicketDto, @CurrentWrite() write: KeyedWrite): Promise<TicketDto> {
    const ticketId = await createOnce(this.tickets, write, dto, async (columns) => {
      const ticket = { ...columns, subject: dto.subject, message: dto.message };
      const { id } = await this.tickets.save(ticket, { transaction: false });
      await this.audit.record(write, 'ticket.created', id);
      return id;
    });
    return this.tickets.findOneByOrFail({ id: ticketId });
  }
}
