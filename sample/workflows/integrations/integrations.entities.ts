import { Column, Entity } from 'typeorm';
import { Owned } from '../common/owned.entity.js';

/** The workspace's account at another service. */
@Entity()
export class Connection extends Owned {
  @Column('text')
  provider!: string;

  @Column('text')
  name!: string;

  @Column('text')
  status!: 'active' | 'expired';

  @Column('text', { select: false })
  credentials!: string;
}

/** An address to which the workspace's events are sent. */
@Entity()
export class Webhook extends Owned {
  @Column('text')
  url!: string;

  @Column('simple-array')
  events!: string[];

  @Column('text', { select: false })
  signingSecret!: string;
}
