import { Body, Controller, Delete, HttpCode, Param, ParseIntPipe, Post } from '@nestjs/common';
import { ArrayNotEmpty, IsIn, IsString, Length } from 'class-validator';
import { ApiTokensService, type IssuedToken } from './api-tokens.service.js';
import { CurrentCaller, SCOPES, type Caller, type Scope } from './caller.js';
import { RequireScope } from './require-scope.decorator.js';

class IssueTokenDto {
  @IsString()
  @Length(1, 80)
  name!: string;

  @ArrayNotEmpty()
  @IsIn(SCOPES, { each: true })
  scopes!: Scope[];
}

@Controller('tokens')
@RequireScope('tokens:manage')
export class ApiTokensController {
  constructor(private readonly tokens: ApiTokensService) {}

  @Post()
  issue(@Body() { name, scopes }: IssueTokenDto, @CurrentCaller() caller: Caller): Promise<IssuedToken> {
    return this.tokens.issue(caller, name, scopes);
  }

  @Delete(':id')
  @HttpCode(204)
  revoke(@Param('id', ParseIntPipe) id: number, @CurrentCaller() caller: Caller): Promise<void> {
    return this.tokens.revoke(caller, id);
  }
}
