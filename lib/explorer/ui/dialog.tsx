import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Fields } from './fields.js';
import { Code } from './parts.js';
import { fieldsOf, objectJson, type Schema, type Values } from './schema.js';

export interface Reply {
  action: 'accept' | 'decline' | 'cancel';
  content?: unknown;
}

/** The page's own request to confirm, or a question of the tool's. */
export interface Question {
  title: string;
  message: string;
  schema?: Schema;
  /** The arguments to confirm. */
  code?: string;
  accept: string;
  decline: string;
}

export function Dialog({
  question,
  onReply,
}: {
  question: Question;
  onReply: (reply: Reply) => void;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [values, setValues] = useState<Values>({});
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const fields = fieldsOf(question.schema ?? {});
  const reply = (): void => {
    const action = (dialog.current!.returnValue || 'cancel') as Reply['action'];
    onReply({ action, content: action === 'accept' ? JSON.parse(objectJson(fields, values)) : undefined });
  };
  return (
    <dialog ref={dialog} aria-label={question.title} onClose={reply}>
      <form onSubmit={(event) => (event.preventDefault(), dialog.current!.close('accept'))}>
        <h2>{question.title}</h2>
        <p class="description">{question.message}</p>
        {question.code && <Code text={question.code} />}
        <Fields fields={fields} values={values} onChange={setValues} />
        <div class="actions">
          <button class={question.schema ? 'primary' : 'primary danger'}>{question.accept}</button>
          {/* It has the focus, so that a second Enter destroys nothing. */}
          <button
            type="button"
            autofocus={fields.length === 0}
            onClick={() => dialog.current!.close('decline')}
          >
            {question.decline}
          </button>
        </div>
      </form>
    </dialog>
  );
}
