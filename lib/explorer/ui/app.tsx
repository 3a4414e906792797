import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Attention } from './attention.js';
import { type Catalog, idOf } from './catalog.js';
import { Connect } from './connect.js';
import { Details } from './details.js';
import { type Credential, endpointUrl, readCredential, type RequestFailure, send } from './endpoint.js';
import { Sidebar } from './sidebar.js';

/** What one credential gave. */
interface Session {
  /** Differs for each, so that nothing that one caller received stays on the page for the next. */
  key: number;
  credential?: Credential;
  catalog?: Catalog;
  failure?: RequestFailure;
}

function usePlace(): string {
  const [place, setPlace] = useState(location.hash.slice(1));
  useEffect(() => addEventListener('hashchange', () => setPlace(location.hash.slice(1))), []);
  return place;
}

function TokenForm({ onSubmit }: { onSubmit: (typed: string) => void }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <form class="token" onSubmit={(event) => (event.preventDefault(), onSubmit(input.current!.value))}>
      {/* Masked by CSS: a browser would offer to save a password field. */}
      <input
        ref={input}
        aria-label="Token"
        placeholder="Token, or x-api-key: …"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <button>Use token</button>
    </form>
  );
}

function Refused({ failure, credential }: Session): JSX.Element {
  const { status, message } = failure!;
  if (status === 401 && !credential) {
    return (
      <main class="notice">
        <h1>This server needs a token</h1>
        <p>
          Paste yours above: a bearer token, or a whole header such as <code>x-api-key: …</code>
        </p>
        <p class="muted">You will see what that caller may list. The token stays in this page's memory.</p>
      </main>
    );
  }
  return (
    <main class="notice">
      <h1>{status === 401 ? 'The server refused this token' : 'The tools could not be listed'}</h1>
      <p role="alert">{message}</p>
      {message.includes('allowedOrigins') && (
        <p>
          Add this page's origin to the module's options: <code>allowedOrigins: ['{location.origin}']</code>
        </p>
      )}
    </main>
  );
}

function Workspace({ catalog, credential }: { catalog: Catalog; credential?: Credential }): JSX.Element {
  const place = usePlace();
  const byId = useMemo(() => new Map(catalog.entries.map((item) => [idOf(item), item])), [catalog]);
  const item = byId.get(place);
  const main = useRef<HTMLElement>(null);
  const shown = useRef(place);
  useEffect(() => {
    if (shown.current === place) return;
    shown.current = place;
    main.current!.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <div class={place === 'tools' ? 'workspace browsing' : 'workspace'}>
      <button type="button" class="skip" onClick={() => main.current!.focus()}>
        Skip the list
      </button>
      <Sidebar catalog={catalog} credential={credential} current={item} />
      <main ref={main} tabIndex={-1}>
        {item ? (
          <Details key={place} item={item} catalog={catalog} credential={credential} />
        ) : place === 'connect' ? (
          <Connect catalog={catalog} credential={credential} />
        ) : (
          <>
            {place.includes('/') && (
              <p class="failure">The link names something that this caller cannot list.</p>
            )}
            <Attention catalog={catalog} />
          </>
        )}
      </main>
    </div>
  );
}

function Pages(): JSX.Element {
  const place = usePlace();
  const current = place.includes('/') ? 'tools' : place || 'overview';
  return (
    <nav aria-label="Pages">
      {['Overview', 'Tools', 'Connect'].map((page) => (
        <a href={`#${page.toLowerCase()}`} aria-current={page.toLowerCase() === current ? 'page' : undefined}>
          {page}
        </a>
      ))}
    </nav>
  );
}

export function App(): JSX.Element {
  const [session, setSession] = useState<Session>({ key: 0 });
  const latest = useRef(0);
  const load = async (credential?: Credential): Promise<void> => {
    const key = ++latest.current;
    const loaded = await send<Catalog>(credential, { method: 'explorer/overview' }).then(
      (catalog) => ({ catalog }),
      (failure: RequestFailure) => ({ failure }),
    );
    if (key === latest.current) setSession({ key, credential, ...loaded });
  };
  useEffect(() => void load(), []);
  const { key, catalog, credential, failure } = session;
  useEffect(() => void (document.title = `${catalog?.name ?? 'MCP'} explorer`), [catalog]);

  return (
    <>
      <header>
        <div class="brand">
          <strong>{catalog?.name ?? 'MCP explorer'}</strong>
          <code>{endpointUrl().pathname}</code>
        </div>
        {catalog && <Pages />}
        <TokenForm key="token" onSubmit={(typed) => void load(readCredential(typed))} />
      </header>
      {catalog && <Workspace key={key} catalog={catalog} credential={credential} />}
      {failure && <Refused {...session} />}
      {key === 0 && <main class="notice muted">Loading…</main>}
    </>
  );
}
