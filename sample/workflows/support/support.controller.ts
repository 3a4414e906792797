import { Body, Controller, Post } from '@nestjs/common';
import { RequireScope } from '../auth/require-scope.decorator.js';
import { CurrentWrite, type KeyedWrite } from '../common/keyed-write.js';
import { CreateTicketDto } from './support.dto.js';
import { SupportService } from './support.service.js';

@Controller('support/tickets')
export class SupportController {
  constructor(private readonly support: SupportService) {}

  @Post()
  @RequireScope('support:write')
  create(@Body() dto: CreateTicketDto, @CurrentWrite() write: KeyedWrite) {
    return this.support.createTicket(dto, write);
  }
}
