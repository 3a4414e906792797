import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import type { Field, Values } from './schema.js';

const LIMITS = {
  format: '',
  minimum: '≥ ',
  exclusiveMinimum: '> ',
  maximum: '≤ ',
  exclusiveMaximum: '< ',
  minLength: 'length ≥ ',
  maxLength: 'length ≤ ',
  minItems: 'items ≥ ',
  maxItems: 'items ≤ ',
  pattern: 'matches ',
};

const EXAMPLES: Record<string, string> = { array: 'JSON: […]', object: 'JSON: {…}', any: 'JSON or text' };

/** Shift and Enter start a new line. */
function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  (event.target as HTMLTextAreaElement).form!.requestSubmit();
}

interface FormProps {
  values: Values;
  onChange: (values: Values) => void;
}

function Heading({ field: { name, type, schema, isRequired } }: { field: Field }): JSX.Element {
  const limits = Object.entries(LIMITS).flatMap(([keyword, words]) =>
    keyword in schema ? words + String(schema[keyword]) : [],
  );
  return (
    <>
      <span class="name">{name}</span> {isRequired && <span class="required">required</span>}{' '}
      <span class="muted">{[type, ...limits].join(', ')}</span>
    </>
  );
}

const shown = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

function Input({ field, values, onChange }: FormProps & { field: Field }): JSX.Element {
  const id = useId();
  const { schema, type, choices } = field;
  const fallback = shown(schema.default);
  const control = {
    id,
    value: values[field.id] ?? '',
    'aria-describedby': schema.description && `${id}-about`,
    onInput: (event: Event) => onChange({ ...values, [field.id]: (event.target as HTMLInputElement).value }),
  };
  const example = type.endsWith('[]') ? 'JSON: […]' : EXAMPLES[type];
  return (
    <div class="field">
      <label for={id}>
        <Heading field={field} />
      </label>
      {choices ? (
        <select {...control}>
          <option value="">{fallback && `Default: ${fallback}`}</option>
          {choices.map((json) => (
            <option value={json}>{shown(JSON.parse(json))}</option>
          ))}
        </select>
      ) : (
        // Not an input, which would drop the line breaks of pasted text.
        <textarea
          {...control}
          placeholder={fallback || example}
          rows={1}
          autocapitalize="off"
          spellcheck={false}
          onKeyDown={submitOnEnter}
        />
      )}
      {schema.description && (
        <p id={`${id}-about`} class="muted description">
          {schema.description}
        </p>
      )}
    </div>
  );
}

/** Nothing is validated here: the server's own answer to bad arguments is worth seeing. */
export function Fields({ fields, ...form }: FormProps & { fields: Field[] }): JSX.Element {
  return (
    <div class="fields">
      {fields.map((field) =>
        field.fields ? (
          <fieldset>
            <legend>
              <Heading field={field} />
            </legend>
            {field.schema.description && <p class="muted description">{field.schema.description}</p>}
            <Fields fields={field.fields} {...form} />
          </fieldset>
        ) : (
          <Input field={field} {...form} />
        ),
      )}
    </div>
  );
}
