import { cached } from '../../utils/values.js';
import type { Class } from '../model/types.js';
import { classChain, resolveLazy } from './reflection.js';

interface Member {
  target: unknown;
  propertyName: string;
}

interface Storage {
  tables: { target: unknown; name?: string }[];
  columns: (Member & { mode: string; options: ColumnOptions })[];
  relations: (Member & { relationType: string; type: unknown })[];
  embeddeds: (Member & { isArray: boolean; type: unknown })[];
  relationIds: Member[];
}

interface ColumnOptions {
  type?: unknown;
  nullable?: boolean;
  array?: boolean;
  transformer?: unknown;
  comment?: string;
}

/** What TypeORM knows of a property. With neither `types` nor `entity`, it may be anything. */
export interface Column {
  types?: string[];
  entity?: unknown;
  relation?: boolean;
  many?: boolean;
  nullable: boolean;
  comment?: string;
}

const COLUMN_TYPES: [RegExp, string[]][] = [
  // Drivers differ on whether these come back as numbers or as text.
  [/^(bigint|int8|int64|dec|decimal|numeric|money|unsigned big int)$/, ['number', 'string']],
  [/^(number|(tiny|small|medium)?int(eger|2|4)?|float[48]?|double( precision)?|real)$/, ['number']],
  [/^(string|uuid|date|.*(char|text|varying)2?|datetime.*|time.*)$/, ['string']],
  [/^bool(ean)?$/, ['boolean']],
  [/^simple-array$/, ['array']],
];

function typesOf({ type, transformer }: ColumnOptions, mode: string): string[] | undefined {
  if (transformer) return undefined;
  if (mode.endsWith('Date')) return ['string'];
  const name = typeof type === 'function' ? type.name : typeof type === 'string' ? type : '';
  return COLUMN_TYPES.find(([pattern]) => pattern.test(name.toLowerCase()))?.[1];
}

const indexes = new WeakMap<Member[], { count: number; members: Map<unknown, Member[]> }>();

/** TypeORM keeps one list for all entities, which only grows. A search of it for each class would be quadratic. */
function byTarget<T extends Member>(all: T[]): Map<unknown, T[]> {
  const index = cached(indexes, all, () => ({ count: 0, members: new Map<unknown, Member[]>() }));
  for (const member of all.slice(index.count)) cached(index.members, member.target, () => []).push(member);
  index.count = all.length;
  return index.members as Map<unknown, T[]>;
}

/** The columns and relations of an entity, from the storage that TypeORM keeps in a global. */
export function typeormColumns(target: Class): Map<string, Column> {
  const columns = new Map<string, Column>();
  const storage = (globalThis as { typeormMetadataArgsStorage?: Storage }).typeormMetadataArgsStorage;
  if (!storage) return columns;
  const owners = classChain(target);
  const own = <T extends Member>(members: T[]): T[] => {
    const index = byTarget(members);
    return owners.flatMap((owner) => index.get(owner) ?? []);
  };
  const entityOf = (type: unknown): unknown => {
    const entity = resolveLazy(type);
    if (typeof entity !== 'string') return entity;
    return storage.tables.find((table) => table.name === entity || (table.target as Class).name === entity)
      ?.target;
  };

  for (const { propertyName, mode, options } of own(storage.columns)) {
    const nullable = options.nullable === true || mode === 'deleteDate' || mode === 'virtual-property';
    columns.set(propertyName, {
      types: typesOf(options, mode),
      many: options.array,
      nullable,
      comment: options.comment,
    });
  }
  for (const { propertyName, relationType, type } of own(storage.relations)) {
    columns.set(propertyName, {
      entity: entityOf(type),
      relation: true,
      many: relationType.endsWith('many'),
      nullable: true,
    });
  }
  for (const { propertyName, isArray, type } of own(storage.embeddeds)) {
    columns.set(propertyName, { entity: entityOf(type), many: isArray, nullable: true });
  }
  for (const { propertyName } of own(storage.relationIds)) columns.set(propertyName, { nullable: true });
  return columns;
}
