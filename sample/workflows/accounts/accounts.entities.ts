import { Column, Entity, ManyToOne, PrimaryGeneratedColumn } from 'typeorm';

@Entity()
export class Organization {
  @PrimaryGeneratedColumn('uuid')
  id!: string;

  @Column('text')
  name!: string;
}

@Entity()
export class Workspace {
  @PrimaryGeneratedColumn('uuid')
  id!: string;

  @Column('text')
  name!: string;

  @ManyToOne(() => Organization, { eager: true, nullable: false })
  organization!: Organization;

  @Column('integer')
  runLimit!: number;

  @Column('integer', { default: 0 })
  runsUsed!: number;
}

@Entity()
export class User {
  @PrimaryGeneratedColumn('uuid')
  id!: string;

  @Column('text', { unique: true })
  email!: string;

  @Column('text', { select: false })
  passwordHash!: string;

  @Column('text')
  workspaceId!: string;
}
