import { BadRequestException, type Type as Class } from '@nestjs/common';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, IsOptional, IsString, Max, Min } from 'class-validator';
import { LessThan, type FindOptionsOrder, type FindOptionsWhere, type Repository } from 'typeorm';
import type { Owned } from './owned.entity.js';

export class PageQueryDto {
  @ApiPropertyOptional({
    description: 'The nextCursor of the previous page. Leave it out for the first page.',
  })
  @IsOptional()
  @IsString()
  cursor?: string;

  @Type(() => Number)
  @IsInt()
  @Min(1)
  @Max(100)
  limit: number = 20;
}

export interface Page<T> {
  items: T[];
  nextCursor: string | null;
}

export function PageOf<T>(item: Class<T>): Class<Page<T>> {
  class PageDto {
    @ApiProperty({ type: [item] })
    items!: T[];

    @ApiProperty({ type: String, nullable: true, description: 'Null on the last page.' })
    nextCursor!: string | null;
  }
  return PageDto;
}

/** Newest first. The cursor names the last row seen, so rows added in the meantime shift nothing. */
export async function findPage<T extends Owned>(
  repository: Repository<T>,
  where: FindOptionsWhere<T> & { workspaceId: string },
  { cursor, limit }: PageQueryDto,
): Promise<Page<T>> {
  const rows = await repository.find({
    where: cursor ? { ...where, id: LessThan(idIn(cursor)) } : where,
    order: { id: 'DESC' } as FindOptionsOrder<T>,
    take: limit + 1,
  });
  const items = rows.slice(0, limit);
  const last = rows.length > limit ? items.at(-1) : undefined;
  return { items, nextCursor: last ? Buffer.from(`before:${last.id}`).toString('base64url') : null };
}

function idIn(cursor: string): number {
  const id = /^before:(\d{1,15})$/.exec(Buffer.from(cursor, 'base64url').toString())?.[1];
  if (!id) throw new BadRequestException('cursor must be the nextCursor of an earlier page.');
  return Number(id);
}
