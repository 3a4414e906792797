import { Column, Entity, Index, PrimaryGeneratedColumn } from 'typeorm';
import { Keyed } from '../common/create-once.js';

export enum RunStatus {
  Queued = 'queued',
  Running = 'running',
  Succeeded = 'succeeded',
  Failed = 'failed',
}

@Entity()
export class Run extends Keyed {
  @Column('integer')
  workflowId!: number;

  @Column('text')
  status!: RunStatus;
}

/** A step that has been carried out. */
@Entity()
export class RunStep {
  @PrimaryGeneratedColumn()
  id!: number;

  @Index()
  @Column('integer')
  runId!: number;

  @Column('text')
  name!: string;

  @Column('text')
  status!: RunStatus;

  /** What the other service sent back, unfiltered. */
  @Column('text', { select: false })
  payload!: string;
}
