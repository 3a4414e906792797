import { ApiProperty } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt } from 'class-validator';
import { PageOf } from '../common/page.js';

export class WorkflowIdDto {
  @ApiProperty({ description: 'An id from workflows_list.' })
  @Type(() => Number)
  @IsInt()
  workflowId!: number;
}

class WorkflowSummaryDto {
  @ApiProperty({ type: 'integer' }) id!: number;
  @ApiProperty() name!: string;
  @ApiProperty() enabled!: boolean;
}

class StepDto {
  @ApiProperty() name!: string;
  @ApiProperty({ description: 'The service that the step needs a connection to.' }) provider!: string;
}

export class WorkflowDto extends WorkflowSummaryDto {
  @ApiProperty({ type: [StepDto] }) steps!: StepDto[];
}

export class WorkflowPageDto extends PageOf(WorkflowSummaryDto) {}

export class ReadinessDto {
  @ApiProperty() ready!: boolean;
  @ApiProperty({ type: [String], description: 'What must be mended before a run.' }) problems!: string[];
}
