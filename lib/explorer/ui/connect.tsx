import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { type Catalog, countOf, isWrite, toolsetsOf } from './catalog.js';
import { CLIENTS, type Client } from './client-settings.js';
import { type Credential, endpointUrl } from './endpoint.js';
import { Code, List, Switch } from './parts.js';

interface CheckboxProps {
  label: string;
  count?: number;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

const Checkbox = ({ label, count, checked, onChange }: CheckboxProps): JSX.Element => (
  <label class="check">
    <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
    {label} {count && <span class="count">{count}</span>}
  </label>
);

export function Connect({ catalog, credential }: { catalog: Catalog; credential?: Credential }): JSX.Element {
  const toolsets = useMemo(() => toolsetsOf(catalog.entries), [catalog]);
  const [client, setClient] = useState<Client>('Claude Code');
  const [chosen, setChosen] = useState<string[]>([]);
  const [isReadOnly, setReadOnly] = useState(false);
  const [usesOAuth, setUsesOAuth] = useState(catalog.hasOAuth);

  const url = endpointUrl();
  // A comma separates toolsets, and the server ignores punctuation in their names.
  if (chosen.length > 0)
    url.searchParams.set('toolsets', chosen.map((name) => name.replaceAll(',', ' ')).join());
  if (isReadOnly) url.searchParams.set('readonly', 'true');
  const tools = toolsets
    .flatMap(([name, items]) => (chosen.length === 0 || chosen.includes(name) ? items : []))
    .filter((item) => !isReadOnly || !isWrite(item));
  const { where, text } = CLIENTS[client]({
    name: catalog.name.replace(/[^a-z\d]+/gi, '-').replace(/^-|-$/g, '') || 'app',
    url: url.href.replaceAll('%2C', ','),
    login:
      credential && !usesOAuth
        ? {
            header: credential.header,
            scheme: /^(Bearer|Basic|Token|ApiKey) /i.exec(credential.value)?.[0] ?? '',
          }
        : undefined,
  });

  return (
    <>
      <h1>Connect a client</h1>
      <p class="lead">
        These settings give a client {countOf(tools.length, 'tool')}. They never contain your token.
      </p>
      <Switch label="Client" options={Object.keys(CLIENTS) as Client[]} value={client} onChange={setClient} />
      <p class="muted">{where}</p>
      <Code text={text} />
      <div class="choices">
        <Checkbox label="Read-only tools only" checked={isReadOnly} onChange={setReadOnly} />
        {catalog.hasOAuth && credential && (
          <Checkbox label="Sign in with OAuth" checked={usesOAuth} onChange={setUsesOAuth} />
        )}
      </div>
      <fieldset class="card choices">
        <legend>Toolsets (all, if you choose none)</legend>
        <List items={toolsets} first={60}>
          {([name, items]) => (
            <Checkbox
              label={name}
              count={items.length}
              checked={chosen.includes(name)}
              onChange={(isOn) =>
                setChosen(isOn ? [...chosen, name] : chosen.filter((other) => other !== name))
              }
            />
          )}
        </List>
      </fieldset>
    </>
  );
}
