import { isDeepStrictEqual } from 'node:util';
import { ConflictException } from '@nestjs/common';
import { Column, Index, type FindOptionsWhere, type Repository } from 'typeorm';
import type { KeyedWrite } from './keyed-write.js';
import { Owned } from './owned.entity.js';

/** A row made by a keyed write. Its index lets a key make one row, whichever door its retries come through. */
@Index(['workspaceId', 'userId', 'idempotencyKey'], { unique: true })
export abstract class Keyed extends Owned {
  @Column('text')
  userId!: string;

  @Column('text', { select: false })
  idempotencyKey!: string;

  /** What was asked for, which may hold a customer's data. */
  @Column('text', { select: false })
  request!: string;
}

type KeyColumns = Omit<Keyed, 'id' | 'createdAt'>;

/** Gives the id of the row that this key has made, and calls `create` only where there is none. */
export async function createOnce<T extends Keyed>(
  repository: Repository<T>,
  { caller, idempotencyKey }: KeyedWrite,
  dto: object,
  create: (columns: KeyColumns) => Promise<number>,
): Promise<number> {
  const key = { workspaceId: caller.workspaceId, userId: caller.userId, idempotencyKey };
  const request = JSON.stringify(dto);

  async function earlierId(): Promise<number | undefined> {
    const row = await repository
      .createQueryBuilder('row')
      .addSelect('row.request')
      .where(key as FindOptionsWhere<T>)
      .getOne();
    if (row && !isDeepStrictEqual(JSON.parse(row.request), JSON.parse(request))) {
      throw new ConflictException('This idempotency key was used for a different request.');
    }
    return row?.id;
  }

  const earlier = await earlierId();
  if (earlier !== undefined) return earlier;
  try {
    return await create({ ...key, request });
  } catch (error) {
    // A concurrent retry may have reached the unique index first.
    const winner = await earlierId();
    if (winner === undefined) throw error;
    return winner;
  }
}
