import { Column, Entity } from 'typeorm';
import { Owned } from '../common/owned.entity.js';
import type { Scope } from './caller.js';

@Entity()
export class ApiToken extends Owned {
  @Column('text')
  userId!: string;

  @Column('text')
  name!: string;

  /** The token's first characters, by which its owner recognizes it. */
  @Column('text')
  prefix!: string;

  @Column('text', { unique: true, select: false })
  hash!: string;

  @Column('simple-array')
  scopes!: Scope[];

  @Column('datetime', { nullable: true })
  revokedAt!: Date | null;
}
