import type { ComponentChildren, JSX } from 'preact';
import { type Catalog, type Item, uriOf } from './catalog.js';
import type { Credential } from './endpoint.js';
import { Badge, Code } from './parts.js';
import { TryIt } from './try-it.js';

const STRANGERS = {
  admitted: 'Admitted',
  refused: 'Refused',
  unknown: 'Not known: a guard needs a real request',
};

function Fact({ name, children }: { name: string; children: ComponentChildren }): JSX.Element | null {
  if (!children) return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Steps({ names }: { names: string[] }): JSX.Element {
  if (names.length === 0) return <span class="muted">None</span>;
  return (
    <ol class="steps">
      {names.map((name) => (
        <li>
          <code>{name}</code>
        </li>
      ))}
    </ol>
  );
}

interface DetailsProps {
  item: Item;
  catalog: Catalog;
  credential?: Credential;
}

export function Details({ item, catalog, credential }: DetailsProps): JSX.Element {
  const { listing, route, internals, permissions, toolset, tokens } = item;
  const code = (text: string | undefined): ComponentChildren => text && <code>{text}</code>;
  return (
    <>
      <h1>
        <span class="name">{listing.name}</span> <Badge item={item} />
      </h1>
      <p class="lead description">{listing.description}</p>
      <dl>
        <Fact name="Toolset">{toolset}</Fact>
        <Fact name="URI">{code(uriOf(item))}</Fact>
        <Fact name="Route">{code(route && `${route.method} ${route.path}`)}</Fact>
        <Fact name="Handler">{code(internals?.handler)}</Fact>
        <Fact name="View">{code(listing._meta?.ui?.resourceUri)}</Fact>
        <Fact name="Endpoint auth">
          {catalog.internals && <Steps names={catalog.internals.endpointChecks} />}
        </Fact>
        <Fact name="Guards">{internals && <Steps names={internals.guards} />}</Fact>
        <Fact name="Permissions">
          <Steps names={permissions} />
        </Fact>
        <Fact name="Strangers">
          {internals && <span class={internals.stranger}>{STRANGERS[internals.stranger]}</span>}
        </Fact>
        <Fact name="Tokens">≈ {tokens.toLocaleString('en')} in a list (an estimate)</Fact>
      </dl>
      <TryIt item={item} credential={credential} />
      <details>
        <summary>Definition, as a client receives it</summary>
        <Code text={JSON.stringify(listing, undefined, 2)} />
      </details>
    </>
  );
}
