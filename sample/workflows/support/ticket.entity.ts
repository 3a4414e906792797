import { Column, Entity } from 'typeorm';
import { Keyed } from '../common/create-once.js';

@Entity()
export class Ticket extends Keyed {
  @Column('text')
  subject!: string;

  @Column('text')
  message!: string;
}
