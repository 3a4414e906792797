import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { type Item, mayDestroy, uriOf } from './catalog.js';
import { Dialog, type Question, type Reply } from './dialog.js';
import type { Credential } from './endpoint.js';
import { Fields } from './fields.js';
import { indent } from './json.js';
import { Switch } from './parts.js';
import { ResultView } from './result.js';
import { inputOf, type Outcome, run } from './run.js';
import { type Field, fieldsOf, isJson, objectJson, type Values } from './schema.js';

const MODES = ['Form', 'JSON'] as const;
const VERBS = { tool: 'Run', resource: 'Read', prompt: 'Get' };

const filled = (fields: Field[], name: string, value: string | undefined): Values =>
  Object.fromEntries(fields.flatMap((field) => (field.name === name && value ? [[field.id, value]] : [])));

/** `crypto.randomUUID` is missing on plain HTTP. */
const newKey = (fields: Field[]): Values =>
  filled(fields, 'idempotencyKey', crypto.getRandomValues(new BigUint64Array(1))[0]!.toString(36));

function confirmation({ listing }: Item, json: string): Question {
  const warning = listing.annotations?.destructiveHint
    ? 'This tool is destructive.'
    : 'This tool does not say that it is harmless, so it may be destructive.';
  return {
    title: `Run ${listing.name}?`,
    message: `${warning} It runs on the app's real data.`,
    code: indent(json),
    accept: 'Yes, run it',
    decline: 'Cancel',
  };
}

export function TryIt({ item, credential }: { item: Item; credential?: Credential }): JSX.Element {
  const fields = useMemo(() => fieldsOf(inputOf(item)), [item]);
  const [values, setValues] = useState(() => ({ ...filled(fields, 'uri', uriOf(item)), ...newKey(fields) }));
  const [mode, setMode] = useState<(typeof MODES)[number]>('Form');
  // What was typed as JSON is kept until the form changes.
  const [typed, setTyped] = useState<string>();
  const [asked, setAsked] = useState<{ question: Question; resolve: (reply: Reply) => void }>();
  const [isRunning, setRunning] = useState(false);
  const [outcome, setOutcome] = useState<Outcome>();

  const json = (mode === 'JSON' ? typed : undefined) ?? indent(objectJson(fields, values));
  const ask = (question: Question): Promise<Reply> =>
    new Promise<Reply>((resolve) => setAsked({ question, resolve })).finally(() => setAsked(undefined));
  const submit = async (): Promise<void> => {
    if (isRunning) return;
    if (!isJson(json))
      return setOutcome({ failure: 'The arguments are not valid JSON. Nothing was sent.', ms: 0 });
    if (mayDestroy(item) && (await ask(confirmation(item, json))).action !== 'accept') return;
    setRunning(true);
    const ended = await run(item, json, credential, ask);
    setRunning(false);
    setOutcome(ended);
    // After a failure the key stays, so that the next run is a retry.
    if (ended.result && !ended.result.isError) setValues((current) => ({ ...current, ...newKey(fields) }));
  };

  return (
    <>
      <form class="card" aria-label="Arguments" onSubmit={(event) => (event.preventDefault(), void submit())}>
        <div class="bar">
          <h2>Arguments</h2>
          <Switch label="Edit as" options={MODES} value={mode} onChange={setMode} />
        </div>
        {mode === 'JSON' ? (
          <textarea
            aria-label="Arguments as JSON"
            rows={Math.min(20, json.split('\n').length + 2)}
            spellcheck={false}
            value={json}
            onKeyDown={({ key, ctrlKey, metaKey }) =>
              key === 'Enter' && (ctrlKey || metaKey) && void submit()
            }
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        ) : fields.length > 0 ? (
          <Fields
            fields={fields}
            values={values}
            onChange={(next) => (setValues(next), setTyped(undefined))}
          />
        ) : (
          <p class="muted">None.</p>
        )}
        <div class="actions">
          <button class="primary" aria-disabled={isRunning}>
            {isRunning ? 'Running…' : VERBS[item.kind]}
          </button>
          <span class="muted">
            Through the real endpoint, {credential ? 'with your' : 'without a'} token.
          </span>
        </div>
      </form>
      {outcome && !isRunning && <ResultView outcome={outcome} />}
      {asked && <Dialog key={asked} question={asked.question} onReply={asked.resolve} />}
    </>
  );
}
