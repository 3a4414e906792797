import type { Entry, Overview } from '../overview.js';
import type { Schema } from './schema.js';

export interface Listing {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: Schema;
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean };
  uri?: string;
  uriTemplate?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
  _meta?: { ui?: { resourceUri?: string } };
}

export type Item = Entry<Listing>;
export type Catalog = Overview<Listing>;

export const uriOf = ({ listing }: Item): string | undefined => listing.uri ?? listing.uriTemplate;

/** Its place in the page's URL. Resources may share a name. */
export const idOf = (item: Item): string =>
  `${item.kind}/${encodeURIComponent(uriOf(item) ?? item.listing.name)}`;

export const isWrite = ({ kind, listing }: Item): boolean =>
  kind === 'tool' && listing.annotations?.readOnlyHint !== true;

/** As the protocol has it: a write is destructive unless it says otherwise. */
export const mayDestroy = (item: Item): boolean =>
  isWrite(item) && item.listing.annotations?.destructiveHint !== false;

export const countOf = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export const tokensOf = (items: Item[]): number => items.reduce((sum, { tokens }) => sum + tokens, 0);

export function toolsetsOf(items: Item[]): [name: string, tools: Item[]][] {
  const toolsets = new Map<string, Item[]>();
  for (const item of items) {
    if (item.toolset === undefined) continue;
    if (!toolsets.has(item.toolset)) toolsets.set(item.toolset, []);
    toolsets.get(item.toolset)!.push(item);
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...toolsets].sort(([one], [other]) => compare(one, other));
}
