import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { AuditModule } from '../audit/audit.module.js';
import { SupportController } from './support.controller.js';
import { SupportService } from './support.service.js';
import { Ticket } from './ticket.entity.js';

@Module({
  imports: [TypeOrmModule.forFeature([Ticket]), AuditModule],
  controllers: [SupportController],
  providers: [SupportService],
})
export class SupportModule {}
