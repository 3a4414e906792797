import { Column, CreateDateColumn, Index, PrimaryGeneratedColumn } from 'typeorm';

/** A row that belongs to one workspace. Every query for one names the caller's. */
export abstract class Owned {
  @PrimaryGeneratedColumn()
  id!: number;

  @Index()
  @Column('text')
  workspaceId!: string;

  @CreateDateColumn()
  createdAt!: Date;
}
