import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsEnum, IsInt, IsObject, IsOptional } from 'class-validator';
import { PageOf, PageQueryDto } from '../common/page.js';
import { RunStatus } from './runs.entities.js';

export class RunInputDto {
  @ApiPropertyOptional({ description: "Handed to the workflow's first step." })
  @IsOptional()
  @IsObject()
  input?: Record<string, unknown>;
}

export class StartRunDto extends RunInputDto {
  @ApiProperty({ description: 'An id from workflows_list.' })
  @Type(() => Number)
  @IsInt()
  workflowId!: number;
}

export class RunIdDto {
  @ApiProperty({ description: 'An id from runs_list or workflow_run.' })
  @Type(() => Number)
  @IsInt()
  runId!: number;
}

export class ListRunsDto extends PageQueryDto {
  @IsOptional()
  @Type(() => Number)
  @IsInt()
  workflowId?: number;

  @IsOptional()
  @IsEnum(RunStatus)
  status?: RunStatus;
}

class RunSummaryDto {
  @ApiProperty({ type: 'integer' }) id!: number;
  @ApiProperty({ type: 'integer' }) workflowId!: number;
  @ApiProperty({ enum: RunStatus }) status!: RunStatus;
  @ApiProperty() createdAt!: Date;
}

class RunStepDto {
  @ApiProperty() name!: string;
  @ApiProperty({ enum: RunStatus }) status!: RunStatus;
}

export class RunDto extends RunSummaryDto {
  @ApiProperty({ type: [RunStepDto], description: 'The steps carried out so far.' }) steps!: RunStepDto[];
}

export class RunPageDto extends PageOf(RunSummaryDto) {}
