import { Controller, Delete, Get, HttpCode, NotFoundException, Param } from '@nestjs/common';
import { BuiltInIssuer, type OAuthGrant } from 'nestjs-mcp-tools/oauth';
import { CurrentCaller, type Caller } from '../auth/caller.js';
import { RequireScope } from '../auth/require-scope.decorator.js';

@Controller('grants')
@RequireScope('tokens:manage')
export class GrantsController {
  constructor(private readonly issuer: BuiltInIssuer) {}

  @Get()
  list(@CurrentCaller() { userId }: Caller): Promise<OAuthGrant[]> {
    return this.issuer.listGrants(userId);
  }

  @Delete(':id')
  @HttpCode(204)
  async revoke(@Param('id') id: string, @CurrentCaller() { userId }: Caller): Promise<void> {
    if (!(await this.issuer.revokeGrant(userId, id))) throw new NotFoundException('You have no such grant.');
  }
}
