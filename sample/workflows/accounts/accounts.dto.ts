import { ApiProperty } from '@nestjs/swagger';

class TokenDto {
  @ApiProperty() name!: string;
  @ApiProperty() prefix!: string;
  @ApiProperty({ type: [String] }) scopes!: string[];
}

class UserDto {
  @ApiProperty() id!: string;
  @ApiProperty() email!: string;
}

class NamedDto {
  @ApiProperty() id!: string;
  @ApiProperty() name!: string;
}

export class ContextDto {
  @ApiProperty({
    type: TokenDto,
    nullable: true,
    description: 'The API token in use, if the caller brought one.',
  })
  token!: TokenDto | null;

  @ApiProperty() user!: UserDto;
  @ApiProperty() workspace!: NamedDto;
  @ApiProperty() organization!: NamedDto;
}

export class UsageDto {
  @ApiProperty({ type: 'integer' }) runLimit!: number;
  @ApiProperty({ type: 'integer' }) runsUsed!: number;
  @ApiProperty({ type: 'integer' }) runsLeft!: number;
}
