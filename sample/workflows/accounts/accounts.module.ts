import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { AuthModule } from '../auth/auth.module.js';
import { AccountsController } from './accounts.controller.js';
import { Organization, User, Workspace } from './accounts.entities.js';
import { AccountsService } from './accounts.service.js';
import { QuotaService } from './quota.service.js';

@Module({
  imports: [TypeOrmModule.forFeature([Organization, Workspace, User]), AuthModule],
  controllers: [AccountsController],
  providers: [AccountsService, QuotaService],
  exports: [QuotaService],
})
export class AccountsModule {}
