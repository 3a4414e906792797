import { ApiProperty } from '@nestjs/swagger';
import { IsString, Length } from 'class-validator';

export class CreateTicketDto {
  @IsString()
  @Length(1, 120)
  subject!: string;

  @ApiProperty({ description: 'What went wrong, with the ids of the workflows and runs concerned.' })
  @IsString()
  @Length(1, 10_000)
  message!: string;
}

export class TicketDto {
  @ApiProperty({ type: 'integer' }) id!: number;
  @ApiProperty() subject!: string;
  @ApiProperty() createdAt!: Date;
}
