import { Column, Entity } from 'typeorm';
import { Owned } from '../common/owned.entity.js';

@Entity()
export class Workflow extends Owned {
  @Column('text')
  name!: string;

  @Column('boolean')
  enabled!: boolean;

  @Column('simple-json')
  steps!: { name: string; provider: string }[];
}
