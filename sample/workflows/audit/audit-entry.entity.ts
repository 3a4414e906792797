import { Column, Entity } from 'typeorm';
import { Owned } from '../common/owned.entity.js';

@Entity()
export class AuditEntry extends Owned {
  @Column('text')
  userId!: string;

  @Column('text')
  source!: 'rest' | 'mcp';

  @Column('text')
  action!: 'run.started' | 'ticket.created';

  @Column('integer')
  subjectId!: number;
}
