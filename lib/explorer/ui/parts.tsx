import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { idOf, isWrite, type Item } from './catalog.js';

/** A browser lays out more than this slowly. */
const MAX_SHOWN_CHARS = 200_000;

export function Badge({ item }: { item: Item }): JSX.Element {
  const write = item.listing.annotations?.destructiveHint ? 'destructive' : 'write';
  const label = item.kind === 'tool' ? (isWrite(item) ? write : 'read') : item.kind;
  return <span class={`badge ${label}`}>{label}</span>;
}

export const Link = ({ item }: { item: Item }): JSX.Element => (
  <a class="name" href={`#${idOf(item)}`}>
    {item.listing.name}
  </a>
);

interface ListProps<T> {
  items: T[];
  /** How many are shown at first. */
  first: number;
  children: (item: T) => ComponentChildren;
}

/** Shows the first of a long list, and more on request. */
export function List<T>({ items, first, children }: ListProps<T>): JSX.Element {
  const [shown, setShown] = useState(first);
  const rest = items.length - shown;
  return (
    <ul>
      {items.slice(0, shown).map((item) => (
        <li>{children(item)}</li>
      ))}
      {rest > 0 && (
        <li>
          <button type="button" class="plain" onClick={() => setShown(shown * 2 + 100)}>
            Show more ({rest.toLocaleString('en')} left)
          </button>
        </li>
      )}
    </ul>
  );
}

interface SwitchProps<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
}

export function Switch<T extends string>({ label, options, value, onChange }: SwitchProps<T>): JSX.Element {
  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map((option) => (
        <button type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

export function Code({ text }: { text: string }): JSX.Element {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<string>();
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      // Plain HTTP has no clipboard, except on localhost.
      getSelection()?.selectAllChildren(block.current!);
    }
  };
  const rest = text.length - MAX_SHOWN_CHARS;
  return (
    <div class="code">
      <pre ref={block} tabIndex={0}>
        {text.slice(0, MAX_SHOWN_CHARS)}
      </pre>
      <button type="button" onClick={() => void copy()}>
        {copied === text ? 'Copied' : 'Copy'}
      </button>
      {rest > 0 && <p class="muted">{rest.toLocaleString('en')} more characters. Copy takes them all.</p>}
    </div>
  );
}
