import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Matches } from '../overview.js';
import { type Catalog, idOf, type Item, toolsetsOf } from './catalog.js';
import { type Credential, send } from './endpoint.js';
import { Badge, List } from './parts.js';

/** Each search is a request, which the app's rate limit counts. */
const SEARCH_DELAY_MS = 200;
/** With more items than this, the groups start closed. */
const MAX_OPEN_ITEMS = 40;

interface Found {
  query: string;
  items: Item[];
  failure?: string;
}

function useSearch(
  { entries }: Catalog,
  credential: Credential | undefined,
  query: string,
): Found | undefined {
  const [found, setFound] = useState<Found>();
  useEffect(() => {
    if (!query) return setFound(undefined);
    const abort = new AbortController();
    const search = async (): Promise<void> => {
      const request = { method: 'explorer/search', params: { query }, signal: abort.signal };
      const { matches, failure } = await send<Matches & Pick<Found, 'failure'>>(credential, request).catch(
        ({ message }: Error) => ({ matches: [], failure: message }),
      );
      const items = matches.flatMap(({ kind, name }) =>
        entries.filter((item) => item.listing.name === name && item.kind === kind),
      );
      if (!abort.signal.aborted) setFound({ query, items: [...new Set(items)], failure });
    };
    const timer = setTimeout(() => void search(), SEARCH_DELAY_MS);
    return () => (clearTimeout(timer), abort.abort());
  }, [query]);
  return found;
}

function Rows({ items, current }: { items: Item[]; current?: Item }): JSX.Element {
  return (
    <List items={items} first={100}>
      {(item) => (
        <a class="row" href={`#${idOf(item)}`} aria-current={item === current ? 'page' : undefined}>
          <span class="name">{item.listing.name}</span>
          <Badge item={item} />
          <span class="muted">{item.listing.description?.slice(0, 120)}</span>
        </a>
      )}
    </List>
  );
}

interface GroupProps {
  name: string;
  items: Item[];
  current?: Item;
  startsOpen: boolean;
}

/** Renders its rows only while it is open. */
function Group({ name, items, current, startsOpen }: GroupProps): JSX.Element {
  const hasCurrent = current !== undefined && items.includes(current);
  const [isOpen, setOpen] = useState(startsOpen || hasCurrent);
  useEffect(() => {
    if (hasCurrent) setOpen(true);
  }, [hasCurrent]);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span>{name}</span> <span class="count">{items.length}</span>
      </summary>
      {isOpen && <Rows items={items} current={current} />}
    </details>
  );
}

function moveFocus(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [
    ...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>('input, summary, a, button'),
  ];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
}

interface SidebarProps {
  catalog: Catalog;
  credential?: Credential;
  current?: Item;
}

export function Sidebar({ catalog, credential, current }: SidebarProps): JSX.Element {
  const { entries } = catalog;
  const [query, setQuery] = useState('');
  const found = useSearch(catalog, credential, query.trim());
  const groups = useMemo(() => {
    const ofKind = (kind: Item['kind']): Item[] => entries.filter((item) => item.kind === kind);
    const all = toolsetsOf(entries).concat([
      ['Resources', ofKind('resource')],
      ['Prompts', ofKind('prompt')],
    ]);
    return all.filter(([, items]) => items.length > 0);
  }, [entries]);

  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focusSearch = (event: KeyboardEvent): void => {
      if (event.key !== '/' || (event.target as HTMLElement).matches('input, textarea, select')) return;
      event.preventDefault();
      input.current!.focus();
    };
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);
  // Enter opens the best match, even if it is pressed before the matches have come.
  const [entered, setEntered] = useState<string>();
  useEffect(() => {
    if (!found || found.query !== entered) return;
    if (found.items[0]) location.hash = idOf(found.items[0]);
    setEntered(undefined);
  }, [found, entered]);

  return (
    <nav class="sidebar" aria-label="Tools, resources and prompts" onKeyDown={moveFocus}>
      <form role="search" onSubmit={(event) => (event.preventDefault(), setEntered(query.trim()))}>
        <input
          ref={input}
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="Search as a model does  ( / )"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </form>
      <p role="status" class="muted">
        {found &&
          (found.failure ?? (found.items.length > 0 ? 'Best matches first' : 'No match. Try other words.'))}
      </p>
      {found ? (
        <Rows items={found.items} current={current} />
      ) : (
        groups.map(([name, items]) => (
          <Group
            name={name}
            items={items}
            current={current}
            startsOpen={entries.length <= MAX_OPEN_ITEMS || groups.length === 1}
          />
        ))
      )}
    </nav>
  );
}
