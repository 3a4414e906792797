import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { countOf } from './catalog.js';
import { indent } from './json.js';
import { Code, Switch } from './parts.js';
import type { Block, Outcome } from './run.js';

const VIEWS = ['Content', 'Raw'] as const;

function Content({ block }: { block: Block }): JSX.Element {
  const { text, data, blob, mimeType = '', uri } = block.resource ?? block;
  const indented = useMemo(() => text && indent(text), [text]);
  const base64 = data ?? blob;
  if (base64 === undefined) return <Code text={indented ?? uri ?? ''} />;
  if (mimeType.startsWith('image/'))
    return <img alt="The image in the result" src={`data:${mimeType};base64,${base64}`} />;
  if (mimeType.startsWith('audio/')) return <audio controls src={`data:${mimeType};base64,${base64}`} />;
  // Typed as bytes, so that a file is saved and never opened as a page.
  return (
    <p>
      <a download={uri?.split(/[:/]/).at(-1) ?? ''} href={`data:application/octet-stream;base64,${base64}`}>
        Save the file
      </a>{' '}
      <span class="muted">
        {mimeType}, {countOf(Math.floor((base64.replace(/=+$/, '').length * 3) / 4), 'byte')}
      </span>
    </p>
  );
}

export function ResultView({ outcome }: { outcome: Outcome }): JSX.Element {
  const { result, failure, ms } = outcome;
  const [view, setView] = useState<(typeof VIEWS)[number]>('Content');
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    section.current!.scrollIntoView({ block: 'nearest' });
  }, [outcome]);
  const isError = !result || result.isError;
  return (
    <section ref={section} class={isError ? 'card danger' : 'card fine'} aria-label="Result">
      <div class="bar">
        <h2 aria-live="polite">
          {isError ? 'Error' : 'Result'} <span class="muted">{ms} ms</span>
        </h2>
        {result && <Switch label="Show" options={VIEWS} value={view} onChange={setView} />}
      </div>
      {!result ? (
        <Code text={failure!} />
      ) : view === 'Raw' ? (
        <Code text={JSON.stringify(result, undefined, 2)} />
      ) : (
        <>
          {(result.content ?? result.contents)?.map((block) => (
            <Content block={block} />
          ))}
          {result.messages?.map(({ role, content }) => (
            <>
              <p class="muted">{role}</p>
              <Content block={content} />
            </>
          ))}
        </>
      )}
    </section>
  );
}
