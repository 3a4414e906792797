import { ApiProperty } from '@nestjs/swagger';
import { PageOf } from '../common/page.js';

class ConnectionDto {
  @ApiProperty({ type: 'integer' }) id!: number;
  @ApiProperty() provider!: string;
  @ApiProperty() name!: string;
  @ApiProperty({ enum: ['active', 'expired'] }) status!: string;
}

class WebhookDto {
  @ApiProperty({ type: 'integer' }) id!: number;
  @ApiProperty() url!: string;
  @ApiProperty({ type: [String] }) events!: string[];
}

export class ConnectionPageDto extends PageOf(ConnectionDto) {}
export class WebhookPageDto extends PageOf(WebhookDto) {}
